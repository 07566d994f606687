//! Programs that show or change the machine, and those that talk to other machines.

use super::{Rule, Style, reads, rule};
use crate::safety::classifier::{
    Effect::{Administers, Connects, Publishes, Reads, Remote, Unknown, Writes},
    programs::{outputs, system},
};

pub const RULES: &[Rule] = &[
    reads("whoami uname arch logname").prints(outputs::names),
    reads("nproc").prints(outputs::numbers),
    reads(
        "id groups ps pgrep pidof pstree top uptime free vmstat w who users tty printenv locale getconf getent hostid \
         lscpu lsblk lsmem lsmod lspci lsusb lsof lsb_release sw_vers netstat whatis apropos dpkg-query uuidgen tput",
    ),
    reads("date")
        .valued("-d -f -r -s -v -I? --date --file --reference --set")
        .when(&[("-s --set", Administers)])
        .check(system::date)
        .prints(outputs::time),
    reads("hostname")
        .flags("-a -A -d -f -i -I -s -y --fqdn --long --short --domain --ip-address --all-ip-addresses --all-fqdns")
        .when(&[("-F -b --file --boot", Administers)])
        .operands(0, Administers),
    reads("man").flags("-a -f -k -w --where --path"),
    reads("ss").when(&[("-K --kill -D --diag", Administers)]),
    reads("dmesg").flags("-T -H -k -x -t --ctime").valued("-l --level"),
    reads("mount").flags("-l").valued("-t").operands(0, Administers),
    reads("ifconfig").flags("-a").operands(1, Administers),
    rule(Unknown, "ip").style(Style::SingleDash).flags("-4 -6 -o -s -d -j -p -c -br -brief -json").subcommands(&[
        reads("address addr a link l route r neigh n rule")
            .flags("")
            .operands(0, Unknown)
            .subcommands(&[reads("show list ls get"), rule(Administers, "add del delete set change replace flush")]),
    ]),
    reads("sysctl")
        .flags("-a -e -n -N --all --names --values")
        .when(&[("-w -p -f --write --load --system", Administers)])
        .check(system::sysctl),
    reads("journalctl")
        .valued("-u -p -S -U -o -t -g -n? -b? --unit --priority --since --until --output --identifier --grep")
        .flags("-e -f -k -q -r -x --lines --boot --follow --reverse --user --no-pager --disk-usage --list-boots")
        .when(&[("--rotate --flush --vacuum-size --vacuum-time --vacuum-files", Administers)]),
    reads("nvidia-smi").flags("-L -q --list-gpus --query --query-gpu --format").operands(0, Unknown),
    rule(Administers, "ldconfig").unless("-p --print-cache", Reads).flags(""),
    rule(Unknown, "ldd stty gpg"),
    rule(Administers, "crontab").unless("-l", Unknown),
    rule(Writes, "kill pkill killall").unless("-l -L -0", Unknown),
    rule(
        Administers,
        "umount reboot shutdown halt poweroff useradd userdel usermod groupadd passwd chsh mkfs swapoff \
         modprobe at scp sftp ssh-copy-id",
    ),
    rule(Administers, "fdisk swapon iptables update-alternatives ssh-add")
        .unless("-l -L -S --list --show --display --query", Unknown),
    rule(Writes, "ssh-keygen").unless("-l -F", Unknown),
    rule(Unknown, "dpkg")
        .unless("-l -L -s -S --list --listfiles --status --search --print-architecture", Reads)
        .flags(""),
    rule(Unknown, "apt apt-get apt-cache dnf yum apk brew snap zypper").flags("-y -q").subcommands(&[
        reads("list show policy depends rdepends").flags("--installed --upgradable --versions -a"),
        rule(Administers, "install reinstall uninstall remove purge add del update upgrade dist-upgrade autoremove"),
    ]),
    rule(Remote, "systemctl service launchctl").flags("--user").subcommands(&[rule(
        Administers,
        "start stop restart reload enable disable mask unmask kill daemon-reload load unload",
    )]),
    rule(Connects, "ping dig nslookup host traceroute nc ncat telnet http whois"),
    rule(Unknown, "psql mysql redis-cli mongosh tmux"),
    rule(Remote, "ssh aws gcloud az").running(),
    rule(Remote, "docker podman docker-compose").subcommands(&[
        rule(Administers, "run exec build pull start stop restart kill create cp tag up down rm"),
        rule(Publishes, "push rmi"),
        rule(Remote, "system volume image container builder").subcommands(&[rule(Publishes, "prune rm")]),
        rule(Remote, "compose").subcommands(&[rule(Administers, "up down run exec build pull start stop restart rm")]),
    ]),
    rule(Remote, "kubectl helm terraform tofu pulumi").valued("-n --namespace --context").subcommands(&[rule(
        Publishes,
        "apply create delete destroy replace patch scale install upgrade uninstall rollback up",
    )]),
    rule(Remote, "gh glab").subcommands(&[rule(Remote, "pr mr issue release repo gist secret workflow").subcommands(
        &[
            rule(Publishes, "create merge close reopen delete edit comment review upload set run"),
            rule(Administers, "checkout clone"),
        ],
    )]),
];
