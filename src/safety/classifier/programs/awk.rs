//! Reads an awk program, to find redirections, pipes and `system`.

use super::{Call, sed::skip_delimited};
use crate::safety::classifier::{
    Effect,
    rules::is_harmless_sink,
    shell::Walker,
    word::{Value, Word},
};

/// Keywords that an operand follows, so that a slash after one starts a regular expression.
const BEFORE_OPERAND: &[&str] = &["print", "printf", "return", "case", "do", "else", "in", "exit"];

pub fn check(walker: &mut Walker, call: &Call<'_>) -> Value {
    let arguments = call.arguments;
    let mut programs: Vec<&Word> = arguments.values("-e --source").collect();
    if programs.is_empty() && !arguments.has("-f --file") {
        programs.extend(arguments.rest.first());
    } else if arguments.rest.iter().any(|word| word.raw().starts_with('-') || word.may_hide_option()) {
        walker.blame(Effect::Unknown, call.name);
    }
    if arguments.values("-i --include").any(|library| library.raw().starts_with("inplace")) {
        walker.blame(Effect::Writes, format_args!("{} -i inplace", call.name));
    }
    for program in programs {
        let Some(text) = program.script() else {
            walker.doubt("the program of `awk` is only known when it runs");
            continue;
        };
        let effect = effect_of(&text).unwrap_or(Effect::Unknown);
        walker.raise(effect, || format!("the program of `awk` {}", effect.phrase()));
        if text.contains("getline") {
            walker.mention_source(&text);
        }
    }
    Value::Any
}

/// None if a string or a regular expression is left open.
fn effect_of(program: &str) -> Option<Effect> {
    // Implementations differ on which slashes divide, so these are looked for even in what seems to be a string.
    let calls_system = program.split("system").skip(1).any(|after| after.trim_start().starts_with(['(', '\\']));
    let mut effect = if calls_system || program.contains("/inet") { Effect::Unknown } else { Effect::Reads };
    let mut chars = program.chars().peekable();
    let (mut after_operand, mut continues_line, mut depth) = (false, false, 0_i32);
    // The depth of parentheses at which the present `print` statement began.
    let mut printing = None;
    while let Some(c) = chars.next() {
        let was_after_operand = after_operand;
        match c {
            ' ' | '\t' => continue,
            '\\' => {
                chars.next();
                continue;
            }
            '#' => {
                while chars.next_if(|&c| c != '\n').is_some() {}
                continue;
            }
            '\n' if continues_line => continue,
            '\n' | ';' | '}' => printing = None,
            '"' => skip_delimited(&mut chars, '"', false)?,
            '/' if !after_operand => skip_delimited(&mut chars, '/', true)?,
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            '|' if chars.next_if_eq(&'|').is_none() => effect = effect.max(Effect::Unknown),
            '@' => effect = effect.max(Effect::Unknown),
            '>' if printing == Some(depth) => {
                let target: String = chars.clone().take_while(|c| !";}\n".contains(*c)).take(40).collect();
                let file = target.trim_start_matches('>').trim().strip_prefix('"').and_then(|it| it.strip_suffix('"'));
                if !file.is_some_and(is_harmless_sink) {
                    effect = Effect::Writes;
                }
            }
            '+' | '-' if chars.next_if_eq(&c).is_some() => continue,
            _ if c.is_alphabetic() || c == '_' => {
                let mut name = String::from(c);
                name.extend(std::iter::from_fn(|| chars.next_if(|c| c.is_alphanumeric() || *c == '_')));
                if name == "print" || name == "printf" {
                    printing = Some(depth);
                }
                (after_operand, continues_line) = (!BEFORE_OPERAND.contains(&name.as_str()), false);
                continue;
            }
            _ => {}
        }
        after_operand = c.is_ascii_digit() || ".\")]".contains(c) || (c == '/' && !was_after_operand);
        continues_line = ",&|?:".contains(c);
    }
    Some(effect)
}
