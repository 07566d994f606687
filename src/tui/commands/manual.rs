//! The keys and commands as Markdown: the help screen, and `docs/keys.md`.

use std::fmt::Write;

use super::{GROUPS, Keymap};

const START: &str = "\
# Keys and commands

Type a command after `/`, or press its key. A letter or Enter is a command only while the plan pane has the focus; \
there Up and Down choose the task that N stands for. A command that needs a plan is offered only when it applies.

## Writing a message

| Keys | What they do |
|---|---|
| Enter | Send; while the model works, queue it for the next tool call |
| `@path` | Attach a file or an image; Tab completes the path |
| `!command`, `!!command` | Run a shell command; the model sees the output only with one `!` |
| Up, Down | Move by a row, then through earlier messages |
| Ctrl+A, Ctrl+E | Move to the start or the end of the line |
| Ctrl+B, Ctrl+F | Move by a character; with Alt in place of Ctrl, by a word |
| Ctrl+U, Ctrl+K | Cut to the start or the end of the line |
| Ctrl+W, Alt+D | Cut the word before or after the cursor |
| Ctrl+Y | Put back what was cut |
| Ctrl+_ | Undo |
";

const END: &str = "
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
            let aliases: Vec<_> = spec.aliases.iter().map(|alias| format!("`/{alias}`")).collect();
            let also = if aliases.is_empty() { String::new() } else { format!(". Also {}", aliases.join(", ")) };
            let _ = writeln!(text, "| {} | `{usage}` | {}{note}{also} |", keys.join(", "), spec.help);
        }
    }
    text + END
}
