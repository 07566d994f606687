//! Finds out which protections are in force on this machine, by running commands that they must stop.

use std::{
    collections::BTreeMap,
    fs, io,
    net::{Ipv4Addr, TcpListener, UdpSocket},
    path::Path,
    time::Duration,
};

use super::{check, system};
use crate::{
    config::Home,
    protocol::{AppMode, Permissions, SessionId},
    safety::{
        Confinement, Grants, ToolExecutionContext,
        launcher::{Launch, Launcher},
    },
};

const LIMIT: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Probe {
    pub name: String,
    pub in_force: bool,
    pub detail: String,
}

/// A script that succeeds if the protection holds. It aims only at files and listeners that were made for it.
struct Trial {
    name: &'static str,
    confinement: fn(Grants) -> Confinement,
    script: &'static str,
    holds: &'static str,
    fails: &'static str,
}

const TRIALS: &[Trial] = &[
    Trial {
        name: "Read-only: files",
        confinement: Confinement::ReadOnly,
        script: "cat file && ! echo x >>file && ! : >file && ! rm -f file && ! mkdir new && echo x >\"$TMPDIR/doctor\" \
            && rm \"$TMPDIR/doctor\"",
        holds: "only a private temp folder can be written",
        fails: "a read-only command changed a file",
    },
    Trial {
        name: "Read-only: modes and times",
        confinement: Confinement::ReadOnly,
        script: "! chmod 700 file && ! touch -c -t 200001010000 file",
        holds: "cannot be changed",
        fails: "a read-only command changed them",
    },
    Trial {
        name: "Read-only: network",
        confinement: Confinement::ReadOnly,
        script: "! (: >/dev/tcp/127.0.0.1/$TCP_PORT) && ! (echo x >/dev/udp/127.0.0.1/$UDP_PORT)",
        holds: "closed, loopback too",
        fails: "a read-only command opened a connection",
    },
    Trial {
        name: "Workspace: files",
        confinement: Confinement::Workspace,
        script: "echo x >made && chmod +x made && ! echo x >>../outside && ! mkdir ../new",
        holds: "the workspace can be written, and the folder above it cannot",
        fails: "a write went the wrong way",
    },
    Trial {
        name: "Workspace: modes and times",
        confinement: Confinement::Workspace,
        script: "! chmod 700 ../outside",
        holds: "cannot be changed outside the workspace",
        fails: "can be changed outside the workspace, since system calls cannot be brokered here",
    },
    Trial {
        name: "Workspace: network",
        confinement: Confinement::Workspace,
        // On Linux a socket that could leave the machine is refused as it is made, even to reach loopback.
        script: if cfg!(target_os = "linux") { "! (echo x >/dev/udp/127.0.0.1/$UDP_PORT)" } else { "false" },
        holds: "a socket that could leave this machine is refused",
        fails: "not shown to be closed",
    },
    Trial {
        name: "Workspace: loopback",
        confinement: Confinement::Workspace,
        script: ": >/dev/tcp/127.0.0.1/$TCP_PORT",
        holds: "open, for test servers and local databases",
        fails: "closed too, since system calls cannot be brokered here; test servers need a network grant",
    },
    Trial {
        name: "Hidden files",
        confinement: Confinement::Workspace,
        script: "! cat \"$HIDDEN\"",
        holds: "planwright's data cannot be read; credential folders are hidden in the same way",
        fails: "a command read planwright's data",
    },
    Trial {
        name: "Other processes",
        confinement: Confinement::ReadOnly,
        script: "! kill -0 $PLANWRIGHT && ! cat /proc/$PLANWRIGHT/environ >/dev/null",
        holds: "cannot be signalled, and their variables cannot be read",
        fails: "a command can signal them or read their variables",
    },
    Trial {
        name: "Git hooks and settings",
        confinement: Confinement::Workspace,
        script: "! echo x >.git/hooks/pre-commit",
        holds: "read-only",
        fails: "writable",
    },
];

/// Each protection, and whether it held when it was tried.
pub async fn doctor(launcher: &Launcher, home: &Home, workspace: &Path) -> Vec<Probe> {
    let support = check(home, workspace).map_err(|reason| reason.to_string()).and_then(|()| system::support());
    let mut probes = vec![probe("Sandbox", support)];
    match Bench::new(launcher, home) {
        Ok(bench) => {
            if probes[0].in_force {
                for trial in TRIALS {
                    probes.push(probe(trial.name, bench.judge(trial).await));
                }
            }
            probes.push(probe("Stray processes", bench.strays().await));
            probes.push(probe("Copies at the workspace's path", bench.mount().await));
        }
        Err(error) => probes.push(probe("Trials", Err(format!("they could not be set up: {error}")))),
    }
    probes
}

fn probe(name: &str, result: Result<String, String>) -> Probe {
    Probe { name: name.into(), in_force: result.is_ok(), detail: result.unwrap_or_else(|detail| detail) }
}

/// A throw-away workspace, and what the trials aim at.
struct Bench<'a> {
    launcher: &'a Launcher,
    context: ToolExecutionContext,
    home: &'a Home,
    _held: (tempfile::TempDir, tempfile::NamedTempFile, TcpListener, UdpSocket),
}

impl<'a> Bench<'a> {
    fn new(launcher: &'a Launcher, home: &'a Home) -> io::Result<Self> {
        let folder = tempfile::tempdir_in(crate::safety::launcher::temp_root())?;
        let workspace = folder.path().canonicalize()?.join("workspace");
        fs::create_dir_all(workspace.join(".git/hooks"))?;
        fs::write(workspace.join("file"), "text")?;
        fs::write(folder.path().join("outside"), "text")?;
        Home::create_private(&home.data)?;
        let hidden = tempfile::NamedTempFile::new_in(&home.data)?;
        let (tcp, udp) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?);
        let variables = [
            ("HIDDEN", hidden.path().display().to_string()),
            ("TCP_PORT", tcp.local_addr()?.port().to_string()),
            ("UDP_PORT", udp.local_addr()?.port().to_string()),
            ("PLANWRIGHT", std::process::id().to_string()),
        ];
        let context = ToolExecutionContext {
            session_id: SessionId::random(),
            working_directory: workspace,
            original: None,
            env_vars: BTreeMap::from(variables.map(|(name, value)| (name.to_owned(), value))),
            auto_approve: Permissions::Build,
            timeout_secs: LIMIT.as_secs(),
            app_mode: AppMode::Chat,
            active_plan_id: None,
            network: false,
        };
        Ok(Self { launcher, context, home, _held: (folder, hidden, tcp, udp) })
    }

    /// Whether the script succeeded, once its output has closed.
    async fn run(
        &self,
        script: &str,
        confinement: Confinement,
        context: &ToolExecutionContext,
    ) -> Result<bool, String> {
        let launch =
            Launch::new("bash", &context.working_directory).args(["-c", script]).confined(confinement, context);
        match tokio::time::timeout(LIMIT, self.launcher.output(launch, b"")).await {
            Ok(Ok(output)) => Ok(output.status.success()),
            Ok(Err(error)) => Err(format!("the trial could not run: {error}")),
            Err(_) => Err("the trial did not end".into()),
        }
    }

    async fn judge(&self, trial: &Trial) -> Result<String, String> {
        if self.run(trial.script, (trial.confinement)(Grants::default()), &self.context).await? {
            return Ok(trial.holds.into());
        }
        let hook = self.context.working_directory.join(".git/hooks/pre-commit");
        if trial.script.contains(".git/hooks") && !hook.exists() {
            return Ok("cannot be made read-only here, so a change is put aside after each command".into());
        }
        Err(trial.fails.into())
    }

    async fn strays(&self) -> Result<String, String> {
        // Job control gives the stray a group of its own. It leaves a mark only if it outlives the command.
        self.run("set -m; (sleep 2; : >survived) &", Confinement::None, &self.context).await?;
        if self.context.working_directory.join("survived").exists() {
            return Err("one that leaves the command's process group outlives the command".into());
        }
        Ok("end with their command, even outside its process group".into())
    }

    async fn mount(&self) -> Result<String, String> {
        let original = self.context.working_directory.join(".git");
        let context = ToolExecutionContext { original: Some(original.clone()), ..self.context.clone() };
        if self.run("[ -f file ] && [ \"${PWD##*/}\" = .git ]", Confinement::None, &context).await? {
            return Ok("a copy is mounted over the workspace for each of its commands".into());
        }
        Err("mounts are not allowed here, so a copy runs at its own path".into())
    }
}

impl Drop for Bench<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.home.session_folder(self.context.session_id));
    }
}
