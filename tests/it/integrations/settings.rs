//! The layers of settings, their errors, trust, and saving a change.

use planwright::{
    config::{self, Config, Home, McpTransport, Overrides, Theme},
    protocol::Permissions,
};

use super::{Folders, assert_says, from_windows};

const MINE: &str =
    "provider = \"ollama\"\nbase_url = \"http://box:11434\"\nmodel = \"small\"\n\n[deny]\ncommands = [\"git push\"]\n";
const THEIRS: &str = "permissions = \"yolo\"\nmodel = \"theirs\"\n\n[deny]\ncommands = [\"make deploy\"]\n";

fn load(folders: &Folders) -> Config {
    config::load(&folders.home, &folders.workspace, &Overrides::default()).unwrap()
}

fn trust(folders: &Folders) {
    config::trust(&folders.home, &folders.workspace, &load(folders).untrusted.unwrap()).unwrap();
}

#[test]
fn a_folder_with_no_settings_needs_no_trust() {
    let folders = Folders::new();
    folders.write("project/.planwright/config.toml", "\n").write("project/.planwright/commands/a.md", "Do it");
    assert!(load(&folders).untrusted.is_none());
}

#[test]
fn a_projects_settings_count_only_while_their_content_is_the_trusted_one() {
    let folders = Folders::new();
    folders.write("own/config.toml", MINE).write("project/.planwright/config.toml", THEIRS);
    let before = load(&folders);
    assert_eq!((before.settings.permissions, before.settings.model.as_deref()), (Permissions::Ask, Some("small")));
    assert_eq!(before.settings.deny.commands, ["git push", "make deploy"]);
    assert_says(before.untrusted.unwrap().text, &[".planwright/config.toml", "yolo"]);

    trust(&folders);
    let after = load(&folders);
    assert_eq!((after.settings.permissions, after.settings.model.as_deref()), (Permissions::Yolo, Some("theirs")));
    assert_eq!(after.settings.deny.commands, ["git push", "make deploy"]);

    folders.write("project/.mcp.json", r#"{"mcpServers": {"new": {"command": "true"}}}"#);
    let changed = load(&folders);
    assert!(changed.untrusted.is_some() && changed.mcp_servers.is_empty());
    assert_eq!(changed.settings.permissions, Permissions::Ask);
}

#[test]
fn trust_covers_what_was_shown_and_only_in_that_folder() {
    let folders = Folders::new();
    folders.write("project/.planwright/config.toml", "jobs = 2").write("other/.planwright/config.toml", "jobs = 2");
    let shown = load(&folders).untrusted.unwrap();
    folders.write("project/.planwright/config.toml", THEIRS);
    config::trust(&folders.home, &folders.workspace, &shown).unwrap();
    assert!(load(&folders).untrusted.is_some());
    assert!(config::load(&folders.home, &folders.place("other"), &Overrides::default()).unwrap().untrusted.is_some());
}

#[test]
fn the_users_own_folder_inside_the_workspace_is_not_a_projects() {
    let mut folders = Folders::new();
    folders.home = Home::at(&folders.workspace.join(".planwright"));
    let config = load(folders.write("project/.planwright/config.toml", MINE));
    assert!(config.untrusted.is_none());
    assert_eq!(config.settings.deny.commands, ["git push"]);
}

#[test]
fn another_provider_does_not_inherit_the_address_or_the_model() {
    let folders = Folders::new();
    folders.write("own/config.toml", MINE);
    let with = |provider: &str| {
        let overrides = Overrides { provider: Some(provider.into()), ..Overrides::default() };
        let settings = config::load(&folders.home, &folders.workspace, &overrides).unwrap().settings;
        (settings.base_url, settings.model)
    };
    assert_eq!(with("anthropic"), (None, None));
    assert_eq!(with("ollama"), (Some("http://box:11434".into()), Some("small".into())));
}

#[test]
fn a_mistake_is_told_with_its_file_line_and_cause() {
    let cases: [(&str, &[&str]); 9] = [
        ("\n\nmodle = \"x\"\n", &["line 3", "unknown setting `modle`; did you mean `model`?"]),
        ("[ui]\nbell = true\nTheme = \"dark\"\n", &["line 3", "did you mean `theme`?"]),
        ("permissions = \"biuld\"\n", &["line 1", "did you mean `build`?"]),
        ("\n[[hooks]]\non = \"after-tool\"\ncommand = \"x\"\n", &["line 3", "did you mean `after_tool`?"]),
        ("jobs = 2\nmodel = unquoted\n", &["line 2", "quoted"]),
        ("\njobs = \"many\"\n", &["line 2", "many", "expected a whole number"]),
        ("\nmodel =\u{a0}\"x\"\n", &["line 2", "no-break space"]),
        ("```toml\njobs = 1\n```\n", &["line 1", "Markdown"]),
        ("jobs = 1\nmax_cost = -1.5\n", &["line 2", "`max_cost` must be more than 0"]),
    ];
    let folders = Folders::new();
    for (text, parts) in cases {
        for text in [text.to_owned(), from_windows(text)] {
            folders.write("own/config.toml", text);
            let error = config::load(&folders.home, &folders.workspace, &Overrides::default()).unwrap_err().to_string();
            assert_says(&error, &["own/config.toml"]);
            assert_says(&error, parts);
        }
    }
}

#[test]
fn a_choice_may_be_written_in_any_letter_case() {
    let folders = Folders::new();
    folders.write("own/config.toml", "permissions = \"BUILD\"\nmodel = \"Big\"\nui.theme = \"Dark\"");
    let settings = load(&folders).settings;
    assert_eq!((settings.permissions, settings.ui.theme), (Permissions::Build, Theme::Dark));
    assert_eq!(settings.model.as_deref(), Some("Big"));
}

#[test]
fn a_broken_untrusted_file_is_only_a_warning() {
    let folders = Folders::new();
    folders.write("project/.planwright/config.toml", "colour = 1\n[deny]\nhosts = [\"a.test\"]\n");
    folders.write("project/.mcp.json", "{\n\"mcpServers\": {,}}").link("project/.planwright/mcp.json", "project");
    let config = load(&folders);
    assert_says(config.warnings.join("\n"), &["config.toml, line 1", ".mcp.json, line 2", "not a regular file"]);
    assert_eq!(config.settings.deny.hosts, ["a.test"]);
}

#[test]
fn a_projects_settings_cannot_be_a_link_to_a_file_outside_it() {
    let folders = Folders::new();
    folders.write("user/keys.json", r#"{"SECRET": 1}"#);
    folders.link("project/.mcp.json", "user/keys.json");
    folders.link("project/.planwright/config.toml", "user/keys.json");
    let config = load(&folders);
    assert!(config.untrusted.is_none() && !format!("{config:?}").contains("SECRET"));
    assert_says(config.warnings.join("\n"), &[".mcp.json", "config.toml", "must stay inside the project"]);
}

#[test]
fn a_file_with_too_many_servers_is_one_warning() {
    let servers: Vec<String> = (0..50_000).map(|number| format!("\"{number}\": 1")).collect();
    let text = format!("{{\"mcpServers\": {{{}}}}}", servers.join(",\n"));
    let warnings = load(Folders::new().write("project/.mcp.json", text)).warnings;
    assert!(matches!(&warnings[..], [only] if only.contains("limit of 200")), "{warnings:?}");
}

#[test]
fn a_comment_among_the_servers_is_named_as_the_cause() {
    let config = load(Folders::new().write("own/mcp.json", "{\n  // mine\n  \"mcpServers\": {}\n}"));
    assert_says(config.warnings.join("\n"), &["mcp.json, line 2", "comments are not allowed"]);
}

#[test]
fn one_broken_server_does_not_take_the_others_with_it() {
    let text = r#"{
  "mcpServers": {
    "good": {"command": "run", "args": ["-v"], "autoApprove": [], "timeout": 5, "readOnly": ["look"]},
    "slip": {"command": "run",
             "arg": ["-v"]},
    "wrong": {"command": "run",
              "args": "-v"},
    "empty": {},
    "old": {"type": "sse", "url": "http://a.test/sse"}
  }
}"#;
    let folders = Folders::new();
    for text in [text.to_owned(), from_windows(text)] {
        let config = load(folders.write("own/mcp.json", text));
        let [good] = config.mcp_servers.as_slice() else { panic!("{config:?}") };
        assert!(matches!(&good.transport, McpTransport::Stdio { args, .. } if args == &["-v"]));
        assert!(good.read_only.covers("look") && !good.read_only.covers("touch"));
        assert_says(
            config.warnings.join("\n"),
            &[
                "mcp.json, line 5: the server `slip` has the unknown key `arg`; did you mean `args`?",
                "line 7: invalid type",
                "line 8: the server `empty` needs",
                "line 9: the server `old` uses the deprecated",
            ],
        );
    }
}

#[test]
fn saving_a_setting_keeps_comments_line_ends_and_links() {
    let folders = Folders::new();
    folders.write("user/dotfiles.toml", "# Mine\r\nmodel = \"a\" # fast\r\njobs = 2\r\n");
    folders.link("own/config.toml", "user/dotfiles.toml");
    config::set(&folders.home, "model", Some("b \"q\"".into())).unwrap();
    config::set(&folders.home, "ui.theme", Some("light".into())).unwrap();
    config::set(&folders.home, "jobs", None).unwrap();
    let saved = folders.read("user/dotfiles.toml");
    assert_eq!(saved, "# Mine\r\nmodel = 'b \"q\"' # fast\r\n\r\n[ui]\r\ntheme = \"light\"\r\n");
    assert_eq!(load(&folders).settings.ui.theme, Theme::Light);

    let error = config::set(&folders.home, "ui.theme", Some("ligth".into())).unwrap_err();
    assert_says(error.to_string(), &["cannot set `ui.theme`", "did you mean `light`?"]);
    assert_eq!(folders.read("user/dotfiles.toml"), saved);
}

#[test]
fn instances_that_save_at_once_lose_nothing() {
    let folders = Folders::new();
    std::thread::scope(|scope| {
        for number in 0..8 {
            let home = &folders.home;
            scope
                .spawn(move || config::set(home, &format!("providers.p{number}.like"), Some("openai".into())).unwrap());
        }
    });
    assert_eq!(load(&folders).settings.providers.len(), 8);
}
