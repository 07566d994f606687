//! The `local` provider: installing Ollama, fetching a model, and all that can go wrong on the way.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    rules::Format,
    server::{Answer, Seen, Server},
    story::{Person, User, greet},
    streams::says,
};

const SMALLEST: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
const WEIGHTS: &str = "0123456789";

fn has(program: &str, argument: &str) -> bool {
    let is_there = Command::new(program).arg(argument).output().is_ok();
    if !is_there {
        eprintln!("skipped: {program} is not installed");
    }
    is_there
}

fn write_program(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A user with `provider = "local"`, and one server that plays Ollama, Hugging Face and Ollama's releases.
struct World {
    user: User,
    server: Server,
}

impl World {
    /// `special` may answer any request before the usual answers do.
    async fn new(special: impl Fn(&Seen) -> Option<Answer> + Send + Sync + 'static) -> Self {
        let installed = Mutex::new(Vec::<Value>::new());
        let server = Server::start(move |seen| {
            special(seen).unwrap_or_else(|| match seen.path.as_str() {
                "/api/tags" => Answer::json(200, &json!({"models": *installed.lock()})),
                "/api/chat" => says(Format::Ollama, "Hello"),
                "/api/pull" | "/create" => {
                    let name = seen.body["model"].as_str().or(seen.body["name"].as_str()).unwrap();
                    installed.lock().push(json!({"name": name}));
                    Answer::ok("{\"digest\":\"a\",\"total\":10,\"completed\":4}\n{\"status\":\"success\"}\n")
                }
                "/serve" | "/api/version" => Answer::ok("{}"),
                path if !path.contains(SMALLEST) => Answer::error(if path.contains("Qwen") { 403 } else { 404 }, "No"),
                path if path.ends_with("/config.json") => Answer::ok("{}"),
                path if path.ends_with("/model.safetensors") => Answer::ok(WEIGHTS),
                _ => Answer::error(404, "No"),
            })
        })
        .await;
        let user = User::new().configured("provider = 'local'");
        let programs = user.folder.path().join("bin");
        let user = user.with("PATH", programs.to_str().unwrap());
        let user = user.with("HF_ENDPOINT", &server.url).with("PLANWRIGHT_OLLAMA_RELEASE", &server.url);
        let world = Self { user, server };
        write_program(&programs.join("ollama"), &world.fake_ollama());
        world
    }

    fn fake_ollama(&self) -> String {
        include_str!("fake_ollama.py").replace("PORT", self.server.url.rsplit(':').next().unwrap())
    }

    fn without_ollama(self) -> Self {
        fs::rename(self.user.folder.path().join("bin/ollama"), self.user.folder.path().join("ollama")).unwrap();
        self
    }

    fn asked_for(&self, end: &str) -> Vec<Seen> {
        self.server.seen().into_iter().filter(|seen| seen.path.ends_with(end)).collect()
    }

    async fn error(&self, name: &str) -> String {
        self.user.models().resolve(Some(name), &Person::agreeing()).await.unwrap_err().to_string()
    }
}

fn failed_pull(seen: &Seen, error: &str) -> Option<Answer> {
    (seen.path == "/api/pull").then(|| Answer::ok(format!("{}\n", json!({"error": error}))))
}

#[tokio::test]
async fn the_first_run_ends_in_an_answer_and_the_second_asks_nothing() {
    if !has("python3", "--version") {
        return;
    }
    let mut world = World::new(|_| None).await;
    world.user = world.user.configured("");
    let person = Person::answering(&["on this machine", "Download"]);
    let models = world.user.models();
    let model = models.resolve(None, &person).await.unwrap();
    assert_eq!(greet(&model).await.text, "Hello");
    let (_, done, total) = person.progress.lock().pop().unwrap();
    assert_eq!(Some(done), total);

    let variables = world.asked_for("/serve").remove(0).body;
    let address = variables["OLLAMA_HOST"].as_str().unwrap();
    assert!(address.starts_with("127.0.0.1:") && variables["OLLAMA_NO_CLOUD"] == "1");
    assert!(Path::new(variables["OLLAMA_MODELS"].as_str().unwrap()).starts_with(world.user.folder.path()));
    let id = model.info().id;
    drop((model, models));
    let stopped = async {
        while tokio::net::TcpStream::connect(address).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), stopped).await.expect("the server outlived its models");

    assert_eq!(world.user.model().await.unwrap().info().id, id);
    assert_eq!(world.asked_for("/api/pull").len() + world.asked_for("/create").len(), 1);
}

#[tokio::test]
async fn nothing_is_downloaded_without_consent() {
    if !has("python3", "--version") {
        return;
    }
    for world in [World::new(|_| None).await, World::new(|_| None).await.without_ollama()] {
        for name in [None, Some("tiny:1b"), Some(SMALLEST)] {
            let error = world.user.models().resolve(name, &Person::absent()).await.unwrap_err();
            assert!(error.is_usage() && error.to_string().contains("--yes"), "{error}");
            assert!(world.user.models().resolve(name, &Person::answering(&["Cancel"])).await.is_err());
        }
        assert!(world.server.seen().iter().all(|seen| ["/serve", "/api/version", "/api/tags"].contains(&&*seen.path)));
    }
}

#[tokio::test]
async fn when_the_library_cannot_be_reached_it_says_so_and_goes_down_to_the_smallest_model() {
    if !has("python3", "--version") {
        return;
    }
    let world = World::new(|seen| failed_pull(seen, "pull model manifest: dial tcp: no such host")).await;
    let person = Person::agreeing();
    let model = world.user.models().resolve(None, &person).await.unwrap();
    assert_eq!((model.info().id.as_str(), model.info().context_window), (SMALLEST, 8192));
    // A machine with little memory starts below the library's models.
    let pulls = world.asked_for("/api/pull").len();
    assert_eq!(person.notices.lock().iter().filter(|notice| notice.contains("no such host")).count(), pulls);
    assert!(pulls <= 1);

    let created = world.asked_for("/create").remove(0).body;
    assert_eq!(created["files"], json!({"config.json": "{}", "model.safetensors": WEIGHTS}));
    greet(&model).await.reply();
    assert_eq!(world.server.last().body["model"], created["name"]);
    assert_eq!(world.user.models().peek(None).unwrap().id, SMALLEST);
}

#[tokio::test]
async fn a_download_goes_on_from_where_it_stopped_even_after_a_restart() {
    if !has("python3", "--version") {
        return;
    }
    let mut answers = vec![
        Answer { drops: true, ..Answer::ok(&WEIGHTS[..4]) }.header("etag", "\"v1\""),
        Answer::error(429, "Later"),
        Answer { status: 206, ..Answer::ok(&WEIGHTS[4..]) },
    ];
    answers.reverse();
    let answers = Mutex::new(answers);
    let world = World::new(move |seen| seen.path.ends_with("/model.safetensors").then(|| answers.lock().pop())?).await;
    assert!(world.error(SMALLEST).await.contains("HTTP 429"));
    world.user.models().resolve(Some(SMALLEST), &Person::agreeing()).await.unwrap();
    let resumed = world.asked_for("/model.safetensors").pop().unwrap().headers;
    assert_eq!([&resumed["range"], &resumed["if-range"]], ["bytes=4-", "\"v1\""]);
    assert_eq!(world.asked_for("/create")[0].body["files"]["model.safetensors"], WEIGHTS);
}

#[tokio::test]
async fn a_full_disk_is_named_whoever_runs_into_it() {
    if !has("python3", "--version") {
        return;
    }
    let world = World::new(|seen| {
        let huge = Answer { drops: true, ..Answer::ok("0") }.header("content-length", "900000000000000000");
        seen.path
            .ends_with("/model.safetensors")
            .then_some(huge)
            .or(failed_pull(seen, "write blob: no space left on device"))
    })
    .await;
    for name in ["tiny:1b", SMALLEST] {
        let error = world.error(name).await;
        assert!(error.contains("is full") && error.contains("free some space"), "{error}");
    }
}

#[tokio::test]
async fn a_folder_is_imported_once_and_a_wrong_one_is_explained() {
    if !has("python3", "--version") {
        return;
    }
    let world = World::new(|_| None).await;
    let folder = world.user.folder.path().join("my weights");
    let name = folder.to_str().unwrap();
    assert!(world.error(name).await.contains("no such folder"));
    fs::create_dir(&folder).unwrap();
    assert!(world.error(name).await.contains("no .safetensors"));
    fs::write(folder.join("model.safetensors"), WEIGHTS).unwrap();
    for _ in 0..2 {
        world.user.models().resolve(Some(name), &Person::absent()).await.unwrap();
    }
    assert_eq!(world.asked_for("/create").len(), 1);
}

#[tokio::test]
async fn an_ollama_that_does_not_start_is_quoted() {
    let world = World::new(|_| None).await;
    write_program(
        &world.user.folder.path().join("bin/ollama"),
        "#!/bin/sh\necho starting\necho 'no GPU driver' >&2\nexit 1",
    );
    assert!(world.error("tiny:1b").await.contains("Ollama did not start (no GPU driver)"));
}

#[tokio::test]
async fn ollama_is_installed_by_a_package_manager_that_the_user_has() {
    if !has("python3", "--version") {
        return;
    }
    let world = World::new(|_| None).await.without_ollama();
    let home = world.user.folder.path();
    let script = format!("#!/bin/sh\nmkdir -p \"$8/bin\" && cp '{}/ollama' \"$8/bin\"", home.display());
    write_program(&home.join("bin/micromamba"), &script);
    let person = Person::answering(&["with micromamba", "Download"]);
    world.user.models().resolve(Some("tiny:1b"), &person).await.unwrap();
    world.user.models().resolve(Some("tiny:1b"), &Person::absent()).await.unwrap();
}

#[tokio::test]
async fn ollamas_release_is_installed_only_if_its_checksum_matches() {
    if !has("python3", "--version") || !has("zstd", "--version") {
        return;
    }
    let release = Arc::new(Mutex::new((Vec::new(), String::new())));
    let published = release.clone();
    let world = World::new(move |seen| {
        let (archive, sum) = published.lock().clone();
        let names = ["linux-amd64.tar.zst", "linux-arm64.tar.zst", "darwin.tgz"];
        match seen.path.as_str() {
            "/sha256sum.txt" => Some(Answer::ok(names.map(|name| format!("{sum}  ./ollama-{name}\n")).concat())),
            path => path.starts_with("/ollama-").then(|| Answer::ok(archive)),
        }
    })
    .await;
    let world = world.without_ollama();
    let packed =
        Command::new("tar").args(["--zstd", "-cf", "-", "ollama"]).current_dir(world.user.folder.path()).output();
    let archive = packed.unwrap().stdout;

    *release.lock() = (archive.clone(), sha256(b"something else"));
    assert!(world.error("tiny:1b").await.contains("does not match its published checksum"));
    assert!(world.asked_for("/serve").is_empty());
    *release.lock() = (archive.clone(), sha256(&archive));
    world.user.models().resolve(Some("tiny:1b"), &Person::agreeing()).await.unwrap();
}

#[tokio::test]
async fn the_real_ollama_pulls_from_a_library_and_keeps_the_model() {
    if !has("ollama", "--help") {
        return;
    }
    let blobs = [br#"{"model_format":"gguf"}"#.to_vec(), vec![7; 300_000]];
    let library = Server::start(move |seen| {
        let layer = |blob: &[u8], kind| json!({"mediaType": kind, "digest": format!("sha256:{}", sha256(blob)), "size": blob.len()});
        if seen.path == "/v2/library/tiny/manifests/1b" {
            let layers = [layer(&blobs[1], "application/vnd.ollama.image.license")];
            let config = layer(&blobs[0], "application/vnd.docker.container.image.v1+json");
            return Answer::json(200, &json!({"schemaVersion": 2, "config": config, "layers": layers}));
        }
        // Ollama wants to be told where a blob's bytes are, as by the real library's redirect.
        let here = format!("http://{}{}", seen.headers["host"].to_str().unwrap(), seen.path);
        blobs.iter().find(|blob| seen.path.ends_with(&sha256(blob))).map_or(Answer::error(404, "No"), |blob| {
            Answer::ok(blob.clone()).header("content-length", &blob.len().to_string()).header("location", &here)
        })
    })
    .await;
    let user = User::new().configured("provider = 'local'").with("PLANWRIGHT_OLLAMA_LIBRARY", &library.url);
    let user = user.with("PATH", &std::env::var("PATH").unwrap());
    let (models, person) = (user.models(), Person::agreeing());
    let error = models.resolve(Some("missing:1b"), &person).await.unwrap_err().to_string();
    assert!(error.contains("could not download") && error.contains("missing:1b"), "{error}");
    models.resolve(Some("tiny:1b"), &person).await.unwrap();
    assert!(person.progress.lock().iter().any(|(_, done, _)| *done >= 300_000));
    user.models().resolve(Some("tiny:1b"), &Person::absent()).await.unwrap();
}
