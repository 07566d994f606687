//! Programs that list, find, pack and change files.

use super::{Rule, Style, reads, rule};
use crate::safety::classifier::{
    Effect::{Connects, Downloads, Reads, Unknown, Writes},
    programs::{archives, files, outputs},
};

pub const RULES: &[Rule] = &[
    reads("ls pwd realpath readlink which whereis locate plocate").prints(outputs::names),
    reads("dirname").prints(outputs::folder),
    reads("basename dir vdir eza exa lsd stat du df namei lsattr getfacl getfattr pathchk findmnt mountpoint"),
    reads("file").valued("-m -e -F -f -P").when(&[("-C --compile", Writes), ("-p --preserve-date", Unknown)]),
    // It takes each option's value from the next word, even in a cluster, so no letter hides those after it.
    reads("tree").when(&[("-o -R", Writes)]),
    reads("find gfind").style(Style::Own).check(files::find),
    reads("fd fdfind")
        .valued(
            "-e -t -d -E -S -c -j -o -C --extension --type --max-depth --exclude --size -x... -X... --exec... \
             --exec-batch...",
        )
        .when(&[("--gen-completions", Unknown)])
        .check(files::fd),
    // These write only where their operands say, and their checks see to that.
    rule(Unknown, "rm unlink").check(files::removes),
    rule(Unknown, "mv").valued("-t --target-directory -S --suffix").check(files::moves),
    rule(Unknown, "rmdir touch mkdir truncate shred chmod chown chgrp chattr mkfifo").check(files::writes_operands),
    rule(Unknown, "mktemp").check(files::mktemp),
    rule(Unknown, "cp").valued("-t --target-directory").check(files::copies),
    rule(Unknown, "ln link install").valued("-t --target-directory").check(files::writes_target),
    rule(Writes, "mknod rename fallocate setfacl setfattr strip ranlib trash"),
    rule(Writes, "cpio").unless("-t --list", Unknown),
    rule(Writes, "zip").style(Style::SingleDash).unless("-sf -show-files", Unknown),
    reads("dd").style(Style::Own).check(files::dd),
    reads("tar gtar bsdtar")
        .style(Style::Bundled)
        .valued("-f -b -C -F -g -H -I -K -L -N -T -V -X --file --directory --exclude --files-from --exclude-from")
        .when(&[
            ("-r -u -A -g --append --update --catenate --concatenate --delete --remove-files", Writes),
            ("--index-file --volno-file --listed-incremental", Writes),
            ("-I -F --use-compress-program --to-command --checkpoint-action --info-script", Unknown),
            ("--new-volume-script --rsh-command --rmt-command --atime-preserve --one-top-level", Unknown),
        ])
        .flags(
            "-t -x -c -d -O -v -z -j -J -a -h -p -P --list --extract --get --create --diff --compare --to-stdout \
             --verbose --gzip --bzip2 --xz --zstd --wildcards --strip-components --numeric-owner --full-time \
             --exclude-vcs --totals",
        )
        .check(archives::tar),
    reads("gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd lz4 pigz")
        .valued("-S -T -o --suffix")
        .operands(0, Writes)
        .unless("-c -l -t --stdout --to-stdout --list --test", Reads)
        .when(&[("-o --rm --files --files0 --filelist --output-dir-flat --train", Writes)]),
    rule(Writes, "unzip")
        .style(Style::OptionsFirst)
        .valued("-d -P")
        .unless("-l -p -c -t -v -Z -z", Reads)
        .flags("-q -a -C -j -o -n")
        .when(&[("-T", Writes)]),
    reads("ar jar").style(Style::Own).check(archives::lister),
    rule(Unknown, "7z 7za").subcommands(&[reads("l t"), rule(Writes, "a d e u x")]),
    rule(Writes, "rsync").valued("-e -f -T -B").unless("-n --dry-run --list-only", Unknown),
    rule(Connects, "curl")
        .valued("-A -b -c -d -D -e -E -F -H -K -m -o -r -T -u -w -x -X")
        .when(&[("-O --remote-name --remote-name-all", Downloads)])
        .check(files::curl),
    rule(Downloads, "wget").valued("-O -o -P").unless("-O --spider", Connects),
];
