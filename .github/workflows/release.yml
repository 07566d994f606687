# Builds the binaries for a tag such as v0.1.0, and publishes them as a release.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

env:
  TOOLCHAIN: "1.95"

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest runners give the binaries the oldest glibc to depend on.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Build
        run: |
          rustup toolchain install "$TOOLCHAIN" --profile minimal --target "$TARGET"
          cargo "+$TOOLCHAIN" build --release --locked --target "$TARGET"

      - name: Pack
        run: |
          binary="target/$TARGET/release/planwright"
          version=$("$binary" --version)
          if [ "$version" != "planwright ${GITHUB_REF_NAME#v}" ]; then
            echo "The tag is $GITHUB_REF_NAME, but Cargo.toml makes $version" >&2
            exit 1
          fi
          folder="planwright-$GITHUB_REF_NAME-$TARGET"
          mkdir -p "$folder/completions"
          cp -R "$binary" README.md LICENSE docs "$folder"
          for shell in bash zsh fish; do
            "$binary" completions "$shell" > "$folder/completions/planwright.$shell"
          done
          "$binary" man > "$folder/planwright.1"
          tar -czf "$folder.tar.gz" "$folder"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: planwright-*.tar.gz
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum planwright-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" planwright-*.tar.gz SHA256SUMS --verify-tag --generate-notes
