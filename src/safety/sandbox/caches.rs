//! The toolchains' download and build caches, which builds must be able to write.

use std::path::{Path, PathBuf};

use super::profile::{Profile, existing};
use crate::config::Home;

/// A toolchain that fails without its cache.
struct Toolchain {
    /// The variable that moves its folder.
    variable: &'static str,
    /// Where the folder is otherwise, from the user's home.
    usual: &'static str,
    /// The parts that are only caches. The rest may hold programs or settings, and stays read-only.
    parts: &'static [&'static str],
    stand_in: StandIn,
}

/// When a folder in the private temp folder takes the cache's place.
#[derive(PartialEq)]
enum StandIn {
    /// The folder also holds the toolchain's settings.
    Never,
    IfMissing,
    /// Also wherever it cannot be written, since the toolchain writes there even to answer a question.
    IfMissingOrReadOnly,
}

const WHOLE: &[&str] = &[""];
const MACOS: bool = cfg!(target_os = "macos");

const TOOLCHAINS: &[Toolchain] = &[
    Toolchain { variable: "CARGO_HOME", usual: ".cargo", parts: &["registry", "git"], stand_in: StandIn::Never },
    Toolchain {
        variable: "npm_config_cache",
        usual: ".npm",
        parts: &["_cacache", "_logs"],
        stand_in: StandIn::IfMissingOrReadOnly,
    },
    Toolchain {
        variable: "GOCACHE",
        usual: if MACOS { "Library/Caches/go-build" } else { ".cache/go-build" },
        parts: WHOLE,
        stand_in: StandIn::IfMissingOrReadOnly,
    },
    Toolchain { variable: "GOPATH", usual: "go", parts: &["pkg/mod", "pkg/sumdb"], stand_in: StandIn::IfMissing },
    Toolchain {
        variable: "PIP_CACHE_DIR",
        usual: if MACOS { "Library/Caches/pip" } else { ".cache/pip" },
        parts: WHOLE,
        stand_in: StandIn::IfMissingOrReadOnly,
    },
    Toolchain { variable: "UV_CACHE_DIR", usual: ".cache/uv", parts: WHOLE, stand_in: StandIn::IfMissingOrReadOnly },
];

/// Cargo's locks, without which two cargos could fill the registry at once.
const CARGO_LOCKS: &[&str] = &[".package-cache", ".package-cache-mutate"];

/// Writable where they exist, from the user's home.
const OTHERS: &[&str] = &[
    ".bun/install/cache",
    ".cache/ccache",
    ".cache/composer",
    ".cache/deno",
    ".cache/node-gyp",
    ".cache/pnpm",
    ".cache/pypoetry/artifacts",
    ".cache/pypoetry/cache",
    ".cache/sccache",
    ".cache/yarn",
    ".cache/zig",
    ".gradle/caches",
    ".local/share/pnpm/store",
    ".m2/repository",
    ".nuget/packages",
    ".yarn/berry/cache",
];

impl Toolchain {
    fn folder(&self, home: &Home) -> Option<PathBuf> {
        let moved = std::env::var_os(self.variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
        existing(&moved.or_else(|| Some(home.user.as_ref()?.join(self.usual)))?)
    }

    fn use_stand_in(&self, profile: &mut Profile, temp: &Path) {
        profile.variables.push((self.variable.into(), temp.join("caches").join(self.variable).into()));
    }
}

/// Makes the caches writable.
pub fn open(profile: &mut Profile, home: &Home, temp: &Path) {
    for toolchain in TOOLCHAINS {
        let Some(folder) = toolchain.folder(home) else {
            if toolchain.stand_in != StandIn::Never {
                toolchain.use_stand_in(profile, temp);
            }
            continue;
        };
        for part in toolchain.parts.iter().map(|part| folder.join(part)) {
            // The toolchain could not make it, in a folder that it cannot write. If this fails, so will the build.
            let made = || std::fs::create_dir_all(&part).ok().and_then(|()| existing(&part));
            profile.writable.extend(existing(&part).or_else(made));
        }
        if toolchain.variable == "CARGO_HOME" {
            profile.writable.extend(CARGO_LOCKS.iter().filter_map(|lock| existing(&folder.join(lock))));
        }
    }
    let others = home.user.iter().flat_map(|user| OTHERS.iter().map(|cache| user.join(cache)));
    profile.writable.extend(others.filter_map(|cache| existing(&cache)));
}

/// Keeps toolchains working in a sandbox where their caches are read-only.
pub fn redirect(profile: &mut Profile, temp: &Path) {
    for toolchain in TOOLCHAINS.iter().filter(|toolchain| toolchain.stand_in == StandIn::IfMissingOrReadOnly) {
        toolchain.use_stand_in(profile, temp);
    }
}
