//! Programs that print, search and transform text.

use super::{Rule, Style, reads, rule};
use crate::safety::classifier::{
    Effect::{self, Reads, Unknown, Writes},
    programs::{awk, files, outputs, sed},
};

const GREP_VALUED: &str = "-e -f -m -A -B -C -d -D --regexp --file --include --exclude --exclude-dir";

const OPENSSL_OUTPUTS: &[(&str, Effect)] = &[("-out -keyout", Writes)];

pub const RULES: &[Rule] = &[
    reads("cat").prints(outputs::copy),
    reads("head tail tac").valued("-n -c --lines --bytes").prints(outputs::lines),
    reads("wc").prints(outputs::counts),
    reads("grep egrep fgrep").valued(GREP_VALUED).check(files::descends_on_request).prints(outputs::matches),
    reads("seq").prints(outputs::sequence),
    reads(
        "cut tr nl rev paste join comm column fold fmt pr expand unexpand tsort od hexdump hd strings numfmt factor \
         expr look col colrm cmp diff3 base32 basenc cksum sum md5 md5sum sha1sum sha224sum sha256sum sha384sum \
         sha512sum shasum b2sum b3sum jq gojq envsubst yes bc cal more zcat gzcat bzcat xzcat zstdcat lz4cat zgrep \
         zegrep zfgrep bzgrep xzgrep zdiff zcmp zipinfo nm objdump readelf size c++filt addr2line otool tokei",
    ),
    reads("diff").check(files::descends_on_request),
    reads("sort")
        .valued("-k -t -o -S -T --key --field-separator --output --buffer-size --temporary-directory")
        .when(&[("--compress-program -T --temporary-directory", Unknown)])
        .check(files::output_option)
        .prints(outputs::lines),
    reads("uniq")
        .valued("-f -s -w --skip-fields --skip-chars --check-chars")
        .operands(1, Writes)
        .prints(outputs::lines),
    reads("shuf").valued("-n -i -o").when(&[("-o --output", Writes)]),
    reads("iconv").valued("-f -t -o").when(&[("-o --output", Writes)]),
    reads("base64").valued("-w -o").when(&[("-o --output", Writes)]),
    reads("sdiff").valued("-w -I -o").when(&[("-o --output", Writes), ("--diff-program", Unknown)]),
    reads("xxd").style(Style::SingleDashFirst).valued("-c -g -l -s -o -n -cols -len -seek").operands(1, Writes),
    reads("rg")
        .valued(
            "-e -f -g -t -T -m -A -B -C -E -M -d -j -r --regexp --file --glob --iglob --type --type-not --max-count \
             --replace --sort --max-depth",
        )
        .when(&[("--pre --hostname-bin", Unknown)])
        .check(files::descends)
        .prints(outputs::matches),
    reads("ag ack").when(&[("--pager --ackrc --output", Unknown)]).check(files::descends),
    reads("sed gsed")
        .valued("-e -f -l -i? -I? --expression --file --line-length")
        .flags(
            "-n -E -r -s -u -z -b --quiet --silent --regexp-extended --separate --unbuffered --null-data --posix \
             --sandbox --debug",
        )
        .when(&[("-i -I --in-place", Writes), ("-f --file", Unknown)])
        .check(sed::check),
    reads("awk gawk mawk nawk")
        .style(Style::OptionsFirst)
        .valued("-F -v -e -f -i -o? -p? -d? --field-separator --assign --source --file --include")
        .flags("-b -c -k -M -n -N -P -r -S --csv --posix --traditional --re-interval --sandbox --bignum")
        .when(&[("-o -p -d --pretty-print --profile --dump-variables", Writes), ("-f -i --file --include", Unknown)])
        .check(awk::check),
    reads("yq").valued("-o -p -I").when(&[("-i --inplace --in-place -s --split-exp --split-exp-file", Writes)]),
    reads("less").flags("-N -n -S -R -r -F -X -i -E -s").check(files::pager),
    reads("bat batcat")
        .valued("-l -r -H")
        .when(&[("--pager --paging", Unknown), ("--generate-config-file", Writes)])
        .subcommands(&[rule(Writes, "cache")]),
    reads("xmllint").style(Style::SingleDash).when(&[("-o -output", Writes), ("-shell", Unknown)]),
    reads("json.tool").valued("--indent").operands(1, Writes),
    reads("cloc")
        .flags("--by-file --quiet --json --csv --md --exclude-dir --include-lang --exclude-lang")
        .when(&[("--out --report-file", Writes)]),
    reads("scc")
        .valued("-f -s -i -x -o --format --sort --include-ext --exclude-ext --exclude-dir")
        .flags("--by-file --no-cocomo")
        .when(&[("-o --output", Writes)]),
    reads("diffstat").valued("-p -w -o").flags("-l -s -t").when(&[("-o", Writes)]),
    reads("ast-grep")
        .valued("-p -l -r -A -B -C --pattern --lang --rewrite --globs")
        .flags("--json")
        .when(&[("-U -i --update-all --interactive", Writes)])
        .subcommands(&[rule(Unknown, "new test lsp scan")]),
    rule(Unknown, "openssl").style(Style::SingleDash).when(OPENSSL_OUTPUTS).subcommands(&[
        reads("version").style(Style::SingleDash).flags("-a -d"),
        reads("x509")
            .style(Style::SingleDash)
            .valued("-in -inform -ext")
            .flags("-noout -text -dates -enddate -subject -issuer -serial -fingerprint -sha256")
            .when(OPENSSL_OUTPUTS),
    ]),
    rule(Unknown, "pandoc").valued("-f -t -o").check(files::output_option).running(),
    reads("tee").flags("-a -i -p --append").check(files::tee),
    rule(Writes, "split csplit sponge dos2unix unix2dos").unless("--info", Reads),
    rule(Writes, "patch").valued("-p -i -d -o -r -B -D -F -V -Y -z -g").unless("--dry-run", Unknown),
    rule(Unknown, "ed ex vi vim nvim nano emacs sqlite3 dc m4 sd").running(),
];
