//! Reads a sed script, to find the commands that write files or run programs.

use std::{iter::Peekable, str::Chars};

use super::Call;
use crate::safety::classifier::{
    Effect,
    rules::is_harmless_sink,
    shell::Walker,
    word::{Value, Word},
};

pub fn check(walker: &mut Walker, call: &Call<'_>) -> Value {
    let arguments = call.arguments;
    let mut scripts: Vec<&Word> = arguments.values("-e --expression").collect();
    let mut files = arguments.operands.as_slice();
    if scripts.is_empty() && !arguments.has("-f --file") {
        scripts.extend(files.split_off_first().copied());
    }
    if arguments.has("-i -I --in-place") {
        walker.found.written.extend(files.iter().filter_map(|file| file.path()));
    }
    let Some(script) = scripts.iter().map(|word| word.script()).collect::<Option<Vec<_>>>() else {
        walker.doubt("the script of `sed` is only known when it runs");
        return Value::Any;
    };
    let script = script.join("\n");
    let mut reader = Reader { chars: script.chars().peekable(), effect: Effect::Reads, read: Vec::new() };
    let understood = reader.commands().is_some();
    walker.raise(reader.effect, || format!("the script of `sed` {}", reader.effect.phrase()));
    if !understood {
        walker.doubt("the script of `sed` was not understood");
    }
    reader.read.iter().for_each(|file| walker.mention_source(file));
    Value::Any
}

struct Reader<'a> {
    chars: Peekable<Chars<'a>>,
    effect: Effect,
    /// The files that `r` reads.
    read: Vec<String>,
}

impl Reader<'_> {
    /// None if the script is not valid.
    fn commands(&mut self) -> Option<()> {
        while let Some(c) = self.chars.next() {
            match c {
                // Addresses and their modifiers, and the commands that take no argument.
                '0'..='9' | '$' | ',' | '~' | '+' | '!' | 'I' | 'M' | ';' | '{' | '}' | ' ' | '\t' | '\n' => {}
                '=' | 'd' | 'D' | 'F' | 'g' | 'G' | 'h' | 'H' | 'l' | 'n' | 'N' | 'p' | 'P' | 'q' | 'Q' | 'x' | 'z' => {
                }
                '/' => self.delimited('/', true)?,
                '\\' => {
                    let delimiter = self.chars.next()?;
                    self.delimited(delimiter, true)?;
                }
                '#' => drop(self.line()),
                'a' | 'i' | 'c' => self.delimited('\n', false).unwrap_or(()),
                ':' | 'b' | 't' | 'T' | 'v' => {
                    while self.chars.next_if(|c| matches!(c, ' ' | '\t')).is_some() {}
                    while self.chars.next_if(|c| !c.is_whitespace() && *c != ';').is_some() {}
                }
                'r' | 'R' => {
                    let file = self.line();
                    self.read.push(file);
                }
                'w' | 'W' => self.write(),
                'e' => {
                    self.line();
                    self.effect = self.effect.max(Effect::Unknown);
                }
                's' | 'y' => {
                    let delimiter = self.chars.next()?;
                    self.delimited(delimiter, c == 's')?;
                    self.delimited(delimiter, false)?;
                    self.flags();
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn flags(&mut self) {
        while let Some(flag) = self.chars.next_if(|c| c.is_ascii_digit() || "gpiImMew \t".contains(*c)) {
            match flag {
                'e' => self.effect = self.effect.max(Effect::Unknown),
                'w' => return self.write(),
                _ => {}
            }
        }
    }

    fn write(&mut self) {
        if !is_harmless_sink(self.line().trim_start()) {
            self.effect = Effect::Writes;
        }
    }

    fn line(&mut self) -> String {
        self.chars.by_ref().take_while(|&c| c != '\n').collect()
    }

    fn delimited(&mut self, delimiter: char, is_regex: bool) -> Option<()> {
        skip_delimited(&mut self.chars, delimiter, is_regex)
    }
}

/// Skips past the closing delimiter. In a regular expression, one between brackets does not close it.
pub(super) fn skip_delimited(chars: &mut Peekable<Chars<'_>>, delimiter: char, is_regex: bool) -> Option<()> {
    loop {
        match chars.next()? {
            c if c == delimiter => return Some(()),
            '\\' => drop(chars.next()?),
            '[' if is_regex => skip_brackets(chars)?,
            _ => {}
        }
    }
}

fn skip_brackets(chars: &mut Peekable<Chars<'_>>) -> Option<()> {
    chars.next_if_eq(&'^');
    chars.next_if_eq(&']');
    loop {
        match chars.next()? {
            ']' => return Some(()),
            '\n' => return None,
            '[' => {
                if let Some(kind) = chars.next_if(|c| ":.=".contains(*c)) {
                    while chars.next()? != kind || chars.next_if_eq(&']').is_none() {}
                }
            }
            _ => {}
        }
    }
}
