//! Runs the `kernel` tests again as another user, without namespaces and on older kernels, each made up for one process.

use std::{
    fs::{self, Permissions},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    process::Command,
};

use planwright::safety::{Confinement, Grants, sandbox};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::{
    kernel::{NO_BORROWING, SAMPLES, samples},
    site::{Site, has},
};

const NOBODY: u32 = 65534;

/// This test program, started again for some of its tests.
struct System {
    command: Command,
    refused: Vec<libc::c_long>,
    folder: tempfile::TempDir,
}

impl System {
    fn running(tests: &str) -> Self {
        let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir().unwrap();
        let mut command = Command::new("/proc/self/exe");
        command.args([tests, "--include-ignored"]).current_dir("/");
        Self { command, refused: Vec::new(), folder }
    }

    /// Does nothing if the tests already run as one.
    fn for_an_ordinary_user(mut self) -> Self {
        if rustix::process::geteuid().is_root() {
            for file in fs::read_dir(samples()).into_iter().flatten().flatten() {
                fs::copy(file.path(), self.folder.path().join(file.file_name())).unwrap();
            }
            self.command.uid(NOBODY).gid(NOBODY).env(SAMPLES, self.folder.path()).env_remove("TMPDIR");
            self.command.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HOME", "/nonexistent");
        }
        self
    }

    fn refusing(mut self, calls: &[libc::c_long]) -> Self {
        self.refused.extend(calls);
        self
    }

    fn with_landlock(mut self, version: u8) -> Self {
        let (source, library) = (self.folder.path().join("old.c"), self.folder.path().join("old.so"));
        fs::write(&source, include_str!("old_landlock.c")).unwrap();
        let built = Command::new("cc").args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source).status();
        assert!(built.unwrap().success());
        self.command.env("LD_PRELOAD", library).env("TEST_LANDLOCK_ABI", version.to_string());
        self
    }

    fn passes(mut self) {
        // A filter stays with the thread that takes it on, and with what that thread starts.
        let run = move || {
            if !self.refused.is_empty() {
                let rules = self.refused.iter().map(|call| (*call, Vec::new())).collect();
                let (refuse, machine) = (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH);
                let filter = SeccompFilter::new(rules, SeccompAction::Allow, refuse, machine.try_into().unwrap());
                seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
            }
            let output = self.command.output().unwrap();
            drop(self);
            output
        };
        let output = std::thread::spawn(run).join().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && !text.contains(" 0 passed"), "{text}");
    }
}

#[test]
fn an_ordinary_user_is_as_safe() {
    System::running("sandbox::kernel::").for_an_ordinary_user().passes();
}

#[test]
fn so_is_one_without_user_namespaces_on_the_oldest_kernel_that_has_a_sandbox() {
    if has(&["cc"]) {
        let system = System::running("sandbox::kernel::").for_an_ordinary_user();
        system.refusing(&[libc::SYS_unshare]).with_landlock(3).passes();
    }
}

#[test]
fn so_is_a_container_that_refuses_what_docker_does() {
    let mut system = System::running("sandbox::kernel::").refusing(&[libc::SYS_unshare, libc::SYS_pidfd_getfd]);
    if has(&["cc"]) {
        // The last version that does not confine signals.
        system = system.with_landlock(5);
    }
    system.command.env(NO_BORROWING, "1");
    system.passes();
}

#[test]
fn an_older_kernel_has_no_sandbox() {
    if has(&["cc"]) {
        System::running("sandbox::systems::inside::nothing_runs").with_landlock(2).passes();
    }
}

#[tokio::test]
async fn a_sandbox_inside_a_sandbox_has_no_sockets() {
    let site = Site::new();
    let program = std::env::current_exe().unwrap();
    site.build(&format!("'{}' --ignored inside::files_are_confined | grep '1 passed'", program.display()))
        .await
        .worked();
}

#[test]
fn an_address_that_is_not_loopback_needs_a_grant() {
    let mut unshare = Command::new("unshare");
    unshare.args([
        "-rn",
        "sh",
        "-c",
        "ip link set lo up && ip address add $0/32 dev lo && exec \"$@\"",
        inside::ADDRESS,
    ]);
    if !Command::new("unshare").args(["-rn", "ip", "link"]).output().is_ok_and(|output| output.status.success()) {
        return eprintln!("skipped: it needs `unshare`, `ip` and network namespaces");
    }
    let output = unshare.arg(std::env::current_exe().unwrap()).args(["--ignored", "inside::a_connection"]).output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(text.contains("1 passed"), "{text}");
}

mod inside {
    use std::net::TcpListener;

    use super::*;

    /// An address for documentation, which exists only in the test's own network namespace.
    pub const ADDRESS: &str = "203.0.113.7";

    #[tokio::test]
    #[ignore = "another test runs it on a made-up system"]
    async fn nothing_runs_that_should_be_confined() {
        let site = Site::new();
        assert!(!sandbox::available(&site.home, &site.context.working_directory));
        let launch = site.bash("true").confined(Confinement::ReadOnly(Grants::default()), &site.context);
        assert!(site.launcher.spawn(launch).err().unwrap().to_string().contains("Linux 6.2"));
        assert!(!sandbox::doctor(&site.launcher, &site.home, &site.context.working_directory).await[0].in_force);
    }

    #[tokio::test]
    #[ignore = "another test runs it in a sandbox"]
    async fn files_are_confined_and_loopback_needs_a_grant() {
        let site = Site::new();
        assert!(site.read_only("! chmod 600 file.txt && ! rm -f file.txt").await.succeeded);
        site.write("project/.env", "API_TOKEN=made-up-token");
        let veil = sandbox::Veil { closed: vec![site.context.working_directory.join(".env")], ..Default::default() };
        let search = site.bash("cat file.txt .env").confined(Confinement::ReadOnly(Grants::default()), &site.context);
        let searched = site.launch("cat", search.veiled(veil)).await;
        assert_eq!(searched.output, "textcat: .env: Permission denied\n");
        site.build("echo x >new && chmod +x new").await.worked();
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let connect = format!(": >/dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
        let grant = site.build(&connect).await.was_denied().grant.unwrap();
        site.run(&connect, Confinement::Workspace(grant)).await.worked();
    }

    #[tokio::test]
    #[ignore = "another test runs it in a network namespace"]
    async fn a_connection_is_refused_until_granted() {
        let site = Site::new();
        let server = TcpListener::bind((ADDRESS, 0)).unwrap();
        let port = server.local_addr().unwrap().port();
        for host in [ADDRESS.to_owned(), format!("::ffff:{ADDRESS}")] {
            let connect = format!(": >/dev/tcp/{host}/{port}");
            let denial = site.build(&connect).await.was_denied();
            assert_eq!(denial.what, format!("connecting to {ADDRESS}:{port}"));
            site.run(&connect, Confinement::Workspace(denial.grant.unwrap())).await.worked();
        }
    }
}
