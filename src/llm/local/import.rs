//! Gives Ollama a model from a Hugging Face repository, a folder or a GGUF file.

use std::{
    collections::BTreeSet,
    fs::{self, Metadata},
    path::Path,
};

use serde_json::Value;

use super::{
    Job, LocalError, Server,
    download::{Download, Progress},
    error::last_words,
};
use crate::config::Home;

const HUB: &str = "https://huggingface.co";
const INDEX: &str = "model.safetensors.index.json";
/// What Ollama reads besides `config.json` and the weights. No repository has all of them.
const COMPANIONS: [&str; 8] = [
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "generation_config.json",
    "chat_template.jinja",
    INDEX,
];
/// By the size of the 16-bit weights. Small models have no accuracy to spare.
const QUANTIZATIONS: [(u64, &str); 2] = [(5_000_000_000, "q4_K_M"), (1_000_000_000, "q8_0")];

/// The file itself, or the folder's files of weights.
pub(super) fn weights(path: &Path) -> impl Iterator<Item = Metadata> {
    let inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let inside = inside.filter(|file| file.extension().is_some_and(|kind| kind == "safetensors" || kind == "gguf"));
    inside.chain([path.to_owned()]).filter_map(|file| fs::metadata(file).ok()).filter(Metadata::is_file)
}

/// False if the repository has no model in Hugging Face's own format.
pub(super) async fn from_hub(job: &Job<'_>, server: &Server, repository: &str, name: &str) -> Result<bool, LocalError> {
    let environment = &job.sources.environment;
    let (hub, token) = (environment.get("HF_ENDPOINT").unwrap_or_else(|| HUB.to_owned()), environment.get("HF_TOKEN"));
    let folder = job.folder.join("downloads").join(repository);
    Home::create_private(&folder).map_err(LocalError::at(&folder))?;
    let fetch = async |file: String| {
        let url = format!("{}/{repository}/resolve/main/{file}", hub.trim_end_matches('/'));
        let name = format!("{repository}/{file}");
        Download { name: &name, url: &url, token: token.as_deref(), to: &folder.join(file) }.run(job).await
    };
    if !fetch("config.json".to_owned()).await? {
        return Ok(false);
    }
    for file in COMPANIONS {
        fetch(file.to_owned()).await?;
    }
    let shards = shards(&folder);
    for shard in &shards {
        if !fetch(shard.clone()).await? {
            return Ok(false);
        }
    }
    create(job, server, &folder, repository, name).await?;
    // Ollama has its own copy now.
    fs::remove_dir_all(&folder).map_err(LocalError::at(&folder))?;
    Ok(true)
}

/// The files that hold the weights. The index is somebody else's text, so only plain file names are taken from it.
fn shards(folder: &Path) -> BTreeSet<String> {
    let index: Value =
        fs::read(folder.join(INDEX)).ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default();
    let named = index["weight_map"].as_object().into_iter().flatten().filter_map(|(_, file)| file.as_str());
    let named: BTreeSet<_> =
        named.filter(|file| file.ends_with(".safetensors") && !file.contains('/')).map(str::to_owned).collect();
    if named.is_empty() { ["model.safetensors".to_owned()].into() } else { named }
}

pub(super) async fn from_path(job: &Job<'_>, server: &Server, path: &Path, name: &str) -> Result<(), LocalError> {
    let shown = path.display().to_string();
    if weights(path).next().is_none() {
        return Err(LocalError::BadModel { name: shown, cause: "it holds no .safetensors or .gguf file" });
    }
    create(job, server, path, &shown, name).await
}

async fn create(job: &Job<'_>, server: &Server, path: &Path, shown: &str, name: &str) -> Result<(), LocalError> {
    let size: u64 = weights(path).map(|file| file.len()).sum();
    let is_gguf = !path.join("config.json").exists();
    let quantization = QUANTIZATIONS.iter().find(|(from, _)| size >= *from && !is_gguf);
    let models = super::server::models_folder(job);
    // Ollama copies the weights, then converts the copy.
    job.ensure_room(&models, if is_gguf { size } else { size.saturating_mul(2) })?;

    let recipe = job.folder.join("Modelfile");
    fs::write(&recipe, format!("FROM \"{}\"\n", path.display())).map_err(LocalError::at(&recipe))?;
    let mut launch = server.command().args(["create", name, "--file"]).arg(&recipe);
    if let Some((_, level)) = quantization {
        launch = launch.args(["--quantize", level]);
    }
    let _progress = Progress::busy(job.guide, format!("Importing {shown}, which can take minutes"));
    let cause = match job.launcher.output(launch, b"").await {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => last_words(&output.stderr),
        Err(error) => error.to_string(),
    };
    Err(LocalError::reported(cause, &models, |cause| LocalError::Import { name: shown.to_owned(), cause }))
}
