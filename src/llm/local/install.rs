//! Finds `ollama`, or installs it with the user's consent: by a package manager that they have, or from its release.

use std::{
    env::consts::{ARCH, OS},
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

use super::{
    Job, LocalError,
    download::{Download, Progress},
    error::last_words,
};
use crate::{config::Home, protocol::Choice, safety::launcher::Launch};

const RELEASE: &str = "https://github.com/ollama/ollama/releases/latest/download";
const CHECKSUMS: &str = "sha256sum.txt";
/// Those that need no administrator.
const MANAGERS: [&str; 4] = ["brew", "micromamba", "mamba", "conda"];

enum Way {
    Manager(&'static str, PathBuf),
    Release(&'static str),
}

impl Way {
    fn offer(&self) -> Choice {
        match self {
            Self::Manager("brew", _) => Choice::new("Install Ollama with brew", "Runs `brew install ollama`."),
            Self::Manager(name, _) => {
                Choice::new(format!("Install Ollama with {name}"), "From conda-forge, for planwright alone.")
            }
            Self::Release(_) => {
                Choice::new("Install Ollama from its official release", "Up to 2 GB; the checksum is verified.")
            }
        }
    }
}

pub(super) async fn ollama(job: &Job<'_>) -> Result<PathBuf, LocalError> {
    if let Some(program) = find(job) {
        return Ok(program);
    }
    let archive = match (OS, ARCH) {
        ("linux", "x86_64") => Some("ollama-linux-amd64.tar.zst"),
        ("linux", "aarch64") => Some("ollama-linux-arm64.tar.zst"),
        ("macos", _) => Some("ollama-darwin.tgz"),
        _ => None,
    };
    let managers = MANAGERS.into_iter().filter_map(|name| Some(Way::Manager(name, on_path(job, name)?)));
    let mut ways: Vec<_> = managers.chain(archive.map(Way::Release)).collect();
    let mut error = LocalError::Install { cause: "it has no release for this system".to_owned() };
    while !ways.is_empty() {
        let picked = job.choose("Install Ollama, which runs the model?", ways.iter().map(Way::offer).collect()).await?;
        let _alone = job.lock()?;
        error = match install(job, ways.remove(picked)).await {
            Ok(program) => return Ok(program),
            Err(error) => error,
        };
        if !ways.is_empty() {
            job.guide.notice(format!("{error}."));
        }
    }
    Err(error)
}

/// Written last, so that an install that was interrupted is not taken for a finished one.
fn finished_mark(job: &Job<'_>) -> PathBuf {
    job.folder.join("runtime/installed")
}

fn find(job: &Job<'_>) -> Option<PathBuf> {
    let own = ["runtime/bin/ollama", "runtime/ollama"].map(|program| job.folder.join(program));
    on_path(job, "ollama").or_else(|| own.into_iter().find(|own| is_program(own) && finished_mark(job).exists()))
}

fn on_path(job: &Job<'_>, name: &str) -> Option<PathBuf> {
    let path = job.sources.environment.get("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_absolute() && is_program(file))
}

fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

async fn install(job: &Job<'_>, way: Way) -> Result<PathBuf, LocalError> {
    let runtime = job.folder.join("runtime");
    if runtime.exists() {
        fs::remove_dir_all(&runtime).map_err(LocalError::at(&runtime))?;
    }
    match way {
        Way::Manager("brew", brew) => run(job, Launch::new(brew, &job.folder).args(["install", "ollama"])).await?,
        Way::Manager(_, conda) => {
            // Left to itself, the solver may take the CUDA build and its gigabytes of libraries.
            let package =
                if OS == "linux" && !Path::new("/dev/nvidiactl").exists() { "ollama=*=cpu*" } else { "ollama" };
            let options = ["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"];
            run(job, Launch::new(conda, &job.folder).args(options).arg(&runtime).arg(package)).await?;
        }
        Way::Release(archive) => unpack_release(job, archive, &runtime).await?,
    }
    Home::create_private(&runtime)
        .and_then(|()| fs::write(finished_mark(job), ""))
        .map_err(LocalError::at(&runtime))?;
    find(job).ok_or_else(|| LocalError::Install { cause: "it left no `ollama` program".to_owned() })
}

async fn run(job: &Job<'_>, launch: Launch) -> Result<(), LocalError> {
    let _progress = Progress::busy(job.guide, "Installing Ollama".to_owned());
    let cause = match job.launcher.output(launch.merge_stderr(), b"").await {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => last_words(&output.stdout),
        Err(error) => error.to_string(),
    };
    Err(LocalError::reported(cause, &job.folder, |cause| LocalError::Install { cause }))
}

async fn unpack_release(job: &Job<'_>, archive: &str, runtime: &Path) -> Result<(), LocalError> {
    let release = job.sources.environment.get("PLANWRIGHT_OLLAMA_RELEASE").unwrap_or_else(|| RELEASE.to_owned());
    let failed = |cause: String| LocalError::Install { cause };
    let (list, file) = (job.folder.join(CHECKSUMS), job.folder.join(archive));
    // One from an earlier try may be of an older release.
    let _ = fs::remove_file(&list);
    for (name, to) in [(CHECKSUMS, &list), (archive, &file)] {
        let url = format!("{}/{name}", release.trim_end_matches('/'));
        if !(Download { name, url: &url, token: None, to }).run(job).await? {
            return Err(failed(format!("the release has no {name}")));
        }
    }
    let list = fs::read_to_string(&list).map_err(LocalError::at(&list))?;
    let expected =
        list.lines().find(|line| line.trim_end().ends_with(archive)).and_then(|line| line.split_whitespace().next());
    let path = file.clone();
    let actual = tokio::task::spawn_blocking(move || sha256(&path)).await.map_err(io::Error::other).flatten();
    if Some(actual.map_err(LocalError::at(&file))?.as_str()) != expected {
        fs::remove_file(&file).map_err(LocalError::at(&file))?;
        return Err(failed(format!("{archive} does not match its published checksum, so it was deleted")));
    }
    Home::create_private(runtime).map_err(LocalError::at(runtime))?;
    match run(job, Launch::new("tar", runtime).arg("-xf").arg(&file)).await {
        Err(LocalError::Install { cause }) => Err(failed(format!("{cause}; unpacking it needs `tar` and `zstd`"))),
        unpacked => unpacked.and_then(|()| fs::remove_file(&file).map_err(LocalError::at(&file))),
    }
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 20]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()),
            length => hasher.update(&buffer[..length]),
        }
    }
}
