//! The keys and commands as Markdown: the help screen, and `docs/keys.md`.

use std::fmt::Write;

use super::{GROUPS, Keymap};

const START: &str = "\
# Keys and commands

Type a command after `/`, or press its key. A letter or Enter is a command only while the plan pane has the focus; \
there Up and Down choose the task that N stands for. A command that needs a plan is offered only when it applies.
";

const END: &str = "
## Writing a message

| Keys | What they do |
|---|---|
| Enter | Send; while the model works, queue it for the next tool call |
| `@path` | Attach a file or an image; Tab completes the path |
| `!command`, `!!command` | Run a shell command; the model sees the output only with one `!` |
| Up, Down | Move by a row, then through earlier messages |
| Ctrl+A, Ctrl+E, Ctrl+B, Ctrl+F, Alt+B, Alt+F | Move to the start or end of the line, by a character, by a word |
| Ctrl+U, Ctrl+K, Ctrl+W, Alt+D, Ctrl+Y | Cut to the start or end of the line, cut a word, put it back |
| Ctrl+_ | Undo |

## Your own keys

In `config.toml`, name a command and the keys that replace its usual ones:

```toml
[keys]
approve = [\"f5\", \"alt+a\"]
suspend = []
```
";

pub fn manual(keymap: &Keymap) -> String {
    let mut text = START.to_owned();
    for (group, specs) in GROUPS {
        let _ = write!(text, "\n## {group}\n\n| Keys | Command | What it does |\n|---|---|---|\n");
        for spec in specs {
            let keys: Vec<_> = keymap.keys(spec.name).map(|key| key.to_string()).collect();
            let note = if spec.only_when_empty { " (the key: when the message is empty)" } else { "" };
            let usage = spec.usage().replace('|', "\\|");
            let _ = writeln!(text, "| {} | `{usage}` | {}{note} |", keys.join(", "), spec.help);
        }
    }
    text + END
}
