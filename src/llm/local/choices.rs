//! Which model to run: the defaults in order of merit, and what a name given by the user stands for.

use std::path::{Path, PathBuf};

use super::{Job, LocalError};
use crate::protocol::Choice;

const GB: u64 = 1_000_000_000;

pub(super) struct Candidate {
    pub name: &'static str,
    /// Roughly, in bytes.
    download: u64,
    /// The least memory that leaves room for its window and for the user's other programs.
    memory: u64,
    pub window: u64,
    note: &'static str,
}

/// Best first. The last ones come from Hugging Face, for networks that cannot reach Ollama's library.
pub(super) const CHOICES: &[Candidate] = &[
    Candidate { name: "qwen3.6:35b", download: 24 * GB, memory: 44 * GB, window: 65_536, note: "Good at long tasks" },
    Candidate { name: "qwen3-coder:30b", download: 19 * GB, memory: 30 * GB, window: 49_152, note: "Made for code" },
    Candidate { name: "gpt-oss:20b", download: 14 * GB, memory: 22 * GB, window: 65_536, note: "A good all-rounder" },
    Candidate { name: "qwen3.5:9b", download: 7 * GB, memory: 14 * GB, window: 32_768, note: "For small tasks" },
    Candidate { name: "qwen3.5:4b", download: 7 * GB / 2, memory: 7 * GB, window: 32_768, note: "For simple tasks" },
    Candidate {
        name: "Qwen/Qwen2.5-Coder-1.5B-Instruct",
        download: 3 * GB,
        memory: 5 * GB,
        window: 16_384,
        note: "Weak; for edits of small files",
    },
    Candidate {
        name: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        download: 7 * GB / 2,
        memory: 0,
        window: 8192,
        note: "Very weak; for edits of tiny files",
    },
];

impl Candidate {
    pub fn is_in_library(&self) -> bool {
        self.name.contains(':')
    }

    pub fn offer(&self) -> Choice {
        Choice::new(format!("Download {}", self.name), format!("{}. About {}.", self.note, size(self.download)))
    }
}

/// Never empty.
pub(super) fn fitting(memory: u64) -> Vec<&'static Candidate> {
    CHOICES.iter().filter(|choice| choice.memory <= memory).collect()
}

pub(super) fn size(bytes: u64) -> String {
    indicatif::DecimalBytes(bytes).to_string()
}

/// In bytes. A container's limit counts if it is lower than the machine's memory.
#[cfg(target_os = "linux")]
pub(super) async fn memory(_job: &Job<'_>) -> u64 {
    let system = rustix::system::sysinfo();
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|limit| limit.trim().parse().ok());
    (system.totalram as u64 * u64::from(system.mem_unit)).min(limit.unwrap_or(u64::MAX))
}

#[cfg(not(target_os = "linux"))]
pub(super) async fn memory(job: &Job<'_>) -> u64 {
    let launch = crate::safety::launcher::Launch::new("/usr/sbin/sysctl", "/").args(["-n", "hw.memsize"]);
    let output = job.launcher.output(launch, b"").await.ok();
    output.and_then(|output| String::from_utf8_lossy(&output.stdout).trim().parse().ok()).unwrap_or(8 * GB)
}

pub(super) enum Source {
    /// A name that Ollama can pull. `insecure` allows plain HTTP.
    Library { name: String, insecure: bool },
    /// A Hugging Face repository.
    Hub(String),
    /// A folder of safetensors, or a GGUF file.
    Path(PathBuf),
}

impl Source {
    pub fn parse(name: &str, job: &Job<'_>) -> Result<Self, LocalError> {
        let bad = |cause| Err(LocalError::BadModel { name: name.to_owned(), cause });
        if name.starts_with(['/', '~', '.']) {
            let path = job.sources.home.expand(Path::new(name));
            return match path.to_str() {
                _ if !path.is_absolute() => bad("give the whole path, starting with / or ~"),
                _ if !path.exists() => bad("there is no such folder or file"),
                Some(text) if !text.contains(['"', '\n', '\r']) => Ok(Self::Path(path)),
                _ => bad("Ollama cannot read a path with quotes or line breaks in it"),
            };
        }
        if name.contains("..") || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:".contains(&byte)) {
            return bad("give a name from Ollama's library, a Hugging Face repository such as OWNER/NAME, or a path");
        }
        if name.matches('/').count() == 1 && !name.contains(':') {
            return Ok(Self::Hub(name.to_owned()));
        }
        let name = name.strip_suffix(":latest").unwrap_or(name);
        Ok(match job.sources.environment.get("PLANWRIGHT_OLLAMA_LIBRARY").filter(|_| !name.contains('/')) {
            Some(mirror) => {
                let host = mirror.split_once("://").map_or(mirror.as_str(), |(_, host)| host).trim_end_matches('/');
                Self::Library { name: format!("{host}/library/{name}"), insecure: mirror.starts_with("http://") }
            }
            None => Self::Library { name: name.to_owned(), insecure: false },
        })
    }

    /// What Ollama calls the model if planwright imports it, and if Ollama pulls it.
    pub fn served_names(&self) -> [String; 2] {
        let imported = |identity: &str| format!("planwright/{}", &blake3::hash(identity.as_bytes()).to_hex()[..16]);
        match self {
            Self::Library { name, .. } => [name.clone(), name.clone()],
            Self::Hub(repository) => [imported(&repository.to_lowercase()), format!("hf.co/{repository}")],
            Self::Path(path) => {
                // Weights that have changed are another model.
                let newest = super::import::weights(path).filter_map(|file| file.modified().ok()).max();
                let name = imported(&format!("{} {newest:?}", path.display()));
                [name.clone(), name]
            }
        }
    }
}
