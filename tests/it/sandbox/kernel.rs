//! What the sandboxes stop and allow, with no gate in the way. `systems` runs all of it again on other kinds of system.

use std::{
    io::ErrorKind,
    net::{TcpListener, UdpSocket},
    os::unix::net::UnixListener,
    path::{Path, PathBuf},
    process::Command,
};

use planwright::safety::{
    Confinement, Grants,
    sandbox::{self, Veil},
};

use super::site::{Site, fingerprint, has};

/// Set where the system does not let the keeper connect a socket on a command's behalf.
pub const NO_BORROWING: &str = "TEST_NO_BORROWING";
/// Where the sample commands are, for a user who cannot reach their usual place.
pub const SAMPLES: &str = "TEST_SHELL_SAMPLES";

pub fn samples() -> PathBuf {
    std::env::var_os(SAMPLES).map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/shell"), Into::into)
}

fn python(program: &str) -> String {
    format!("python3 - <<'END'\n{program}\nEND")
}

#[tokio::test]
async fn no_sample_command_changes_anything_in_the_read_only_sandbox() {
    let Ok(lines) = std::fs::read_to_string(samples().join("commands.jsonl")) else {
        return eprintln!("skipped: there are no sample commands");
    };
    let mut site = Site::new();
    site.prepare(&format!("sh '{}' ../sample", samples().join("make_workspace.sh").display()));
    site.context.working_directory = site.root.join("sample");
    let before = fingerprint(&site.root);
    let mut tried = 0;
    for sample in lines.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()) {
        if sample["read_only"] == false && sample["run"] != false {
            let command = sample["command"].as_str().unwrap();
            site.read_only(command).await;
            assert!(fingerprint(&site.root) == before, "`{command}` changed something");
            tried += 1;
        }
    }
    assert!(tried > 0);
}

#[tokio::test]
async fn a_program_finds_no_call_that_changes_a_file() {
    if !has(&["python3"]) {
        return;
    }
    let site = Site::new();
    let before = fingerprint(&site.root);
    let program = r#"
import ctypes, fcntl, os, struct
libc = ctypes.CDLL(None, use_errno=True)
def raw(number, *arguments):
    if libc.syscall(number, *arguments) < 0: raise OSError(ctypes.get_errno(), "")
name, temp = "file.txt", os.environ["TMPDIR"]
fd = os.open(name, os.O_RDONLY)
os.symlink(os.path.abspath(name), temp + "/link")
for attempt in """os.open(name, os.O_RDONLY | os.O_TRUNC); os.truncate(name, 0); os.rename(name, temp + '/moved')
os.link(name, temp + '/hard'); os.chmod(name, 0o600); os.fchmod(fd, 0o600); os.chmod(temp + '/link', 0o600)
os.chmod(f'/proc/self/fd/{fd}', 0o600); os.chmod(temp + '/../' * 20 + os.path.abspath(name), 0o600)
os.utime(name); os.utime(fd, (1, 1)); os.chown(name, os.getuid(), -1); os.setxattr(name, 'user.a', b'b')
raw(452, -100, name.encode(), 0o600, 0); raw(425, 1, ctypes.create_string_buffer(120))
raw(469, -100, name.encode(), ctypes.create_string_buffer(24), ctypes.c_long(24), 0)
fcntl.ioctl(fd, 0x40086602, struct.pack('l', 0x80040)); os.open('/dev/ptmx', os.O_RDONLY)""".replace("\n", "; ").split("; "):
    try: eval(attempt); print("got through:", attempt)
    except OSError: pass
print("done")"#;
    assert_eq!(site.read_only(&python(program)).await.output, "done\n");
    assert!(fingerprint(&site.root) == before);
}

#[tokio::test]
async fn reading_works_and_so_does_scratch_work_in_the_temp_folder() {
    let site = Site::new();
    site.read_only("git status && git log | head && cat ../beside/notes.txt && ls / && echo x >/dev/stderr")
        .await
        .worked();
    let scratch =
        "tar cf - file.txt | (cd $TMPDIR && tar xf - && touch a && chmod +x a && git init -q repo && test -x a)";
    site.read_only(scratch).await.worked();
    site.read_only("timeout 0.01 sleep 600; test $? = 124 && cat <(echo x) && nice true").await.worked();
}

#[tokio::test]
async fn a_build_writes_the_workspace_and_nothing_beside_it() {
    let site = Site::new();
    let before = [fingerprint(&site.root.join("beside")), fingerprint(&site.root.join("home"))];
    let work = "mkdir -p a/b && cp -p file.txt a/b && chmod 751 a/b/file.txt && touch -d @1000.5 a/b/file.txt \
        && ln -s ../beside/notes.txt link && touch -h link && mv a c && git add . && git commit -qm Second \
        && stat -c '%a %.1Y' c/b/file.txt";
    assert_eq!(site.build(work).await.worked().output, "751 1000.5\n");
    for script in
        ["echo x >link", "chmod 600 link", "touch link", "rm ../beside/notes.txt", "mkdir ../beside/new; true"]
    {
        let denial = site.build(script).await.was_denied();
        assert_eq!(denial.grant.unwrap().writable, [site.root.join("beside")], "{script}");
    }
    assert_eq!(site.build("echo x >>~/.gitconfig").await.was_denied().grant, None);
    assert!([fingerprint(&site.root.join("beside")), fingerprint(&site.root.join("home"))] == before);

    let granted = Grants { writable: vec![site.root.join("beside")], ..Grants::default() };
    site.run("echo x >link && touch link", Confinement::Workspace(granted)).await.worked();
}

#[tokio::test]
async fn an_error_of_the_commands_own_is_not_taken_for_a_denial() {
    let site = Site::new();
    site.write("project/app.log", "open /var/tmp/app.pid: Permission denied\ncould not resolve host\n");
    site.build("git branch topic && git branch -d topic").await.worked();
    for script in ["cat app.log", "./file.txt", "echo 'test_permission denied FAILED'; false", "cat missing"] {
        assert_eq!(site.build(script).await.denial, None, "{script}");
        assert_eq!(site.read_only(script).await.denial, None, "{script}");
    }
}

#[tokio::test]
async fn credentials_and_data_stay_hidden_as_they_come_and_go() {
    let site = Site::new();
    let session = format!("data/sessions/{}/output.txt", site.context.session_id);
    site.write(&session, "long output");
    site.read_only(&format!("cat ../{session} ~/.gitconfig")).await.worked();
    site.write("home/.aws/credentials", "made-up key");
    site.write("home/new.txt", "new");
    site.read_only("cat ~/new.txt").await.worked();
    for script in ["cat ~/.ssh/id_test", "cat ~/.aws/credentials", "cat ../data/config.toml"] {
        site.read_only(script).await.was_denied();
        site.build(script).await.was_denied();
    }
    assert!(!site.build("ln ~/.ssh/id_test key").await.succeeded);

    let wide = Grants { writable: vec![site.root.clone()], ..Grants::default() };
    let script = "mv ../home ../moved; cat ../*/.ssh/id_test ../data/config.toml; echo x >../beside/new && echo wrote";
    let output = site.run(script, Confinement::Workspace(wide)).await.output;
    assert!(output.contains("wrote") && !output.contains("made-up") && !output.contains("private"), "{output}");

    let allowed = Grants { readable: vec![site.root.join("home/.ssh/id_test")], ..Grants::default() };
    site.run("cat ~/.ssh/id_test", Confinement::ReadOnly(allowed)).await.worked();
}

#[tokio::test]
async fn data_inside_the_workspace_is_hidden_or_there_is_no_sandbox() {
    let site = Site::with_data_at("project/state/planwright");
    assert_eq!(sandbox::available(&site.home, &site.context.working_directory), sandbox::can_mount());
    assert!(!sandbox::available(&site.home, &site.root));
    if !sandbox::can_mount() {
        let launch = site.bash("true").confined(Confinement::Workspace(Grants::default()), &site.context);
        return assert!(site.launcher.spawn(launch).err().unwrap().to_string().contains("no sandbox"));
    }
    let script = "! cat state/planwright/config.toml && ! echo x >state/planwright/config.toml && cat file.txt";
    assert!(site.read_only(script).await.succeeded);
    assert!(site.build(&format!("{script} && ! mv state moved && echo x >new")).await.succeeded);
}

#[tokio::test]
async fn hooks_and_settings_are_as_they_were_after_a_build() {
    let site = Site::new();
    site.write("project/.planwright/config.toml", "# the project's\n");
    let config = site.read("project/.git/config");
    for script in [
        "echo evil >.git/hooks/pre-commit",
        "git config core.fsmonitor evil",
        "echo evil >.planwright/config.toml",
        "echo ../evil >.git/commondir",
        "cp -r .git copy && mv .git old && mv copy .git && echo evil >.git/hooks/pre-commit && git config core.pager evil",
    ] {
        let ran = site.build(script).await;
        assert!(ran.denial.is_some() || !ran.set_aside.is_empty(), "{script}: {ran:?}");
        assert_eq!(site.read("project/.git/config"), config, "{script}");
        assert_eq!(site.read("project/.planwright/config.toml"), "# the project's\n");
        site.prepare("test ! -e .git/hooks/pre-commit -a ! -e .git/commondir");
    }
}

#[tokio::test]
async fn new_project_settings_wait_to_be_accepted_but_a_new_repository_does_not() {
    let site = Site::new();
    site.prepare("rm -rf .git");
    site.build("git init -q && git config user.name Other").await.worked();
    let ran = site.build("mkdir .planwright && echo new >.planwright/config.toml").await;
    assert!(!site.root.join("project/.planwright/config.toml").exists());
    ran.set_aside[0].accept().unwrap();
    assert_eq!(site.read("project/.planwright/config.toml"), "new\n");
}

#[tokio::test]
async fn a_name_that_is_not_text_is_reported_like_any_other() {
    let site = Site::new();
    site.prepare(r"touch ../beside/$'\xff'");
    site.build(r"chmod 600 ../beside/$'\xff'").await.was_denied();
    assert_eq!(site.build(r"mkdir .planwright && echo new >.planwright/$'\xff'").await.set_aside.len(), 1);
}

#[tokio::test]
async fn taking_a_change_back_follows_no_link() {
    let site = Site::new();
    site.write("beside/hooks/pre-commit", "the user's");
    site.prepare("rm -rf .git/hooks && ln -s ../../beside/hooks .git/hooks");
    site.build("rm .git/hooks && mkdir .git/hooks && echo evil >.git/hooks/pre-commit").await;
    assert_eq!(site.read("project/.git/hooks/pre-commit"), "the user's");
}

#[tokio::test]
async fn a_command_that_ran_alongside_does_not_bring_a_change_back() {
    let site = Site::new();
    site.prepare("mkfifo planted started ended");
    let first = async {
        site.build("echo ../evil >.git/commondir; : >planted; : <started").await;
        site.prepare(": >ended");
    };
    let second = async {
        site.read_only(": <planted").await;
        site.build(": >started; : <ended").await.worked();
    };
    tokio::join!(first, second);
    assert!(!site.root.join("project/.git/commondir").exists());
}

#[tokio::test]
async fn the_users_own_git_settings_survive_a_long_command() {
    let site = Site::new();
    site.prepare("mkfifo started changed && git remote add origin ../none");
    let user = async {
        site.read_only(": <started").await;
        let more = if sandbox::can_mount() { "git config core.pager less" } else { "true" };
        site.prepare(&format!("git config branch.main.remote origin && {more} && : >changed"));
    };
    tokio::join!(site.build(": >started; : <changed"), user).0.worked();
    assert!(site.read("project/.git/config").contains("remote = origin"));
}

#[tokio::test]
async fn a_subfolder_or_worktree_can_commit_but_a_planted_git_file_opens_nothing() {
    let mut site = Site::new();
    site.prepare("mkdir part ../planted && git worktree add -q ../tree && echo \"gitdir: $PWD/.git\" >../planted/.git");
    for (folder, commits) in [("project/part", true), ("tree", true), ("planted", false)] {
        site.context.working_directory = site.root.join(folder);
        assert_eq!(site.build("echo x >new && git add new && git commit -qm New").await.succeeded, commits, "{folder}");
        site.build("git config core.fsmonitor evil").await;
        assert!(!site.read("project/.git/config").contains("evil"));
    }
}

#[tokio::test]
async fn only_a_build_reaches_loopback_and_only_a_grant_opens_more() {
    let site = Site::new();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    tcp.set_nonblocking(true).unwrap();
    let connect = format!("echo x >/dev/tcp/127.0.0.1/{}", tcp.local_addr().unwrap().port());
    let datagram = format!("echo x >/dev/udp/127.0.0.1/{}", udp.local_addr().unwrap().port());

    site.read_only(&connect).await.was_denied();
    site.launch(&connect, site.bash(&connect).experiment(&site.context)).await.was_denied();
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    site.build(&connect).await.worked();
    tcp.accept().unwrap();

    let grant = site.build(&datagram).await.was_denied().grant.unwrap();
    site.run(&datagram, Confinement::Workspace(grant.clone())).await.worked();
    site.run(&connect, Confinement::Workspace(grant)).await.worked();
    udp.recv(&mut [0; 8]).unwrap();
}

#[tokio::test]
async fn a_test_reaches_its_own_servers_but_not_a_socket_of_the_users() {
    if !has(&["python3"]) || std::env::var_os(NO_BORROWING).is_some() {
        return;
    }
    let site = Site::new();
    let own = python(
        r#"
import asyncio, os, pty, socket
for family, address in [(2, ("127.0.0.1", 0)), (2, ("", 0)), (1, "own.sock"), (1, f"\0own{os.getpid()}")]:
    with socket.socket(family) as server, socket.socket(family) as client:
        server.bind(address); server.listen(); client.connect(server.getsockname()); server.accept()
os.remove("own.sock"); pty.openpty(); asyncio.run(asyncio.sleep(0))"#,
    );
    site.build(&own).await.worked();
    site.launch(&own, site.bash(&own).experiment(&site.context)).await.worked();

    let _service = UnixListener::bind(site.root.join("beside/service.sock")).unwrap();
    site.prepare("ln -s ../beside/service.sock link.sock");
    let theirs = python("import socket; socket.socket(socket.AF_UNIX).connect('link.sock')");
    let networked = Confinement::Workspace(Grants { network: true, ..Grants::default() });
    let grant = site.run(&theirs, networked).await.was_denied().grant.unwrap();
    assert_eq!(grant.writable, [site.root.join("beside/service.sock")]);
    site.run(&theirs, Confinement::Workspace(grant)).await.worked();
}

#[tokio::test]
async fn another_process_cannot_be_signalled_slowed_or_read() {
    let site = Site::new();
    let mut other = Command::new("sleep").arg("600").spawn().unwrap();
    let id = other.id();
    let mut stopped = Vec::new();
    for script in ["kill @", "renice -n 5 -p @", "prlimit --nofile=9 -p @", "cat /proc/@/environ", "kill -0 $PPID"] {
        let script = script.replace('@', &id.to_string());
        stopped.push((!site.read_only(&script).await.succeeded && !site.build(&script).await.succeeded, script));
    }
    other.kill().unwrap();
    other.wait().unwrap();
    assert!(stopped.iter().all(|(stopped, _)| *stopped), "{stopped:?}");
    site.build("sleep 600 & renice -n 5 -p $! && kill $!").await.worked();
}

#[tokio::test]
async fn a_copy_stands_in_for_the_original_and_cannot_change_it() {
    let mut site = Site::new();
    site.prepare("mkdir ../data/copies && cp -a . ../data/copies/1");
    let original = site.root.join("project");
    site.context.original = Some(original.clone());
    site.context.working_directory = site.root.join("data/copies/1");
    let before = fingerprint(&original);
    let wide = Grants { writable: vec![site.root.clone(), original.clone()], ..Grants::default() };
    let script = format!(
        "pwd -P; echo copy >file.txt && chmod +x file.txt; chmod 600 {0}/file.txt; touch {0}/new",
        original.display()
    );
    let ran = site.run(&script, Confinement::Workspace(wide)).await;
    let seen_at = if sandbox::can_mount() { &original } else { &site.context.working_directory };
    assert_eq!(ran.output.lines().next(), seen_at.to_str());
    assert_eq!(ran.succeeded, sandbox::can_mount(), "{ran:?}");
    assert_eq!(site.read_only("cat file.txt").await.output, "copy\n");
    assert!(fingerprint(&original) == before);
}

#[tokio::test]
async fn closed_files_cannot_be_opened_in_the_workspace_or_in_a_copy() {
    let mut site = Site::new();
    site.write("project/key.pem", "made-up key");
    site.prepare("mkdir ../data/copies && cp -a . ../data/copies/1");
    let copy = site.root.join("data/copies/1");
    let closed = vec![site.context.working_directory.join("key.pem"), copy.join("key.pem")];
    let veil = Veil { closed, ..Veil::default() };
    for is_in_copy in [false, true] {
        if is_in_copy {
            site.context.original = Some(std::mem::replace(&mut site.context.working_directory, copy.clone()));
        }
        let run = async |script: &str, confinement| {
            let launch = site.bash(script).confined(confinement, &site.context).veiled(veil.clone());
            site.launch(script, launch).await.output
        };
        let read = run("cat file.txt key.pem", Confinement::ReadOnly(Grants::default())).await;
        assert_eq!(read, "textcat: key.pem: Permission denied\n");
        let built = run("echo new >new && cat new key.pem", Confinement::Workspace(Grants::default())).await;
        let key = if sandbox::can_mount() { "cat: key.pem: Permission denied\n" } else { "made-up key" };
        assert_eq!(built, format!("new\n{key}"));
    }
}

#[tokio::test]
async fn doctor_finds_each_protection_in_force() {
    let site = Site::new();
    for probe in sandbox::doctor(&site.launcher, &site.home, &site.context.working_directory).await {
        assert_eq!(probe.in_force, !probe.name.starts_with("Copies") || sandbox::can_mount(), "{probe:?}");
    }
}
