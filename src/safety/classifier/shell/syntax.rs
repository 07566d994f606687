//! Parses bash with tree-sitter, and finds the places where the grammar and bash would part ways.

use std::{cell::RefCell, ops::ControlFlow};

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use crate::safety::classifier::{MAX_BYTES, MAX_PIPES};

/// The parser reports progress about every hundred steps. Recovering from errors can take it quadratic time.
const MAX_PROGRESS_REPORTS: usize = 20_000;
/// On some input the scanner reads to the end again at every token, between two reports. It gets the text in pieces,
/// so that this shows.
const PIECE_BYTES: usize = 128;
const MAX_PIECES: usize = 32 * MAX_BYTES / PIECE_BYTES;

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

/// None if it took too much work.
pub fn parse(text: &str) -> Option<Tree> {
    // The grammar is ambiguous about pipes, and a long chain that is left open takes it quadratic memory.
    if text.matches('|').count() - 2 * text.matches("||").count() > MAX_PIPES {
        return None;
    }
    // To bash these are letters like any other. The grammar takes some for spaces, and its scanner indexes a C table
    // with others. Offsets stay as they are.
    let mut plain: Vec<u8> =
        text.bytes().map(|byte| if matches!(byte, b'\r' | 0x0b | 0x0c | 0x80..) { b'_' } else { byte }).collect();
    let tree = parse_bounded(&plain)?;
    let missed =
        if text.contains('\n') && !tree.root_node().has_error() { missed_ends(&tree, text) } else { Vec::new() };
    if missed.is_empty() {
        return Some(tree);
    }
    missed.into_iter().for_each(|at| plain[at] = b';');
    parse_bounded(&plain)
}

/// After a pipeline of three, the grammar often takes the next line for more arguments. These are the blanks at which
/// bash ends those commands, and where a `;` makes the grammar do the same.
fn missed_ends(tree: &Tree, text: &str) -> Vec<usize> {
    let (mut missed, mut pending) = (Vec::new(), vec![Node::root(tree, text)]);
    while let Some(node) = pending.pop() {
        let children = node.children();
        if node.kind() == "command" {
            let ends =
                children.windows(2).filter(|pair| pair[0].is_on_a_line_before(pair[1])).map(|pair| pair[0].end());
            missed.extend(ends.filter(|&end| matches!(text.as_bytes().get(end), Some(b' ' | b'\t' | b'\n'))));
        }
        pending.extend(children);
    }
    missed
}

fn parse_bounded(plain: &[u8]) -> Option<Tree> {
    PARSER.with_borrow_mut(|parser| {
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
        let mut reports = 0;
        let mut progress = |_: &ParseState| {
            reports += 1;
            if reports > MAX_PROGRESS_REPORTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let options = ParseOptions::new().progress_callback(&mut progress);
        let mut pieces = 0;
        let mut read = |at: usize, _| {
            pieces += 1;
            let end = if pieces > MAX_PIECES { at } else { plain.len().min(at + PIECE_BYTES) };
            plain.get(at..end).unwrap_or_default()
        };
        parser.parse_with_options(&mut read, None, Some(options)).filter(|_| pieces <= MAX_PIECES)
    })
}

/// A node of the tree, with the script that it came from.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    node: tree_sitter::Node<'a>,
    pub source: &'a str,
}

impl<'a> Node<'a> {
    pub fn root(tree: &'a Tree, source: &'a str) -> Self {
        Self { node: tree.root_node(), source }
    }

    pub fn kind(self) -> &'a str {
        self.node.kind()
    }

    pub fn is_named(self) -> bool {
        self.node.is_named()
    }

    pub fn has_error(self) -> bool {
        self.node.has_error()
    }

    /// Where it starts. The grammar counts the blanks before some tokens as part of them.
    pub fn start(self) -> usize {
        self.end() - self.text().len()
    }

    pub fn end(self) -> usize {
        self.node.end_byte()
    }

    pub fn text(self) -> &'a str {
        self.slice(self.node.start_byte(), self.end()).trim_start_matches([' ', '\t'])
    }

    pub fn slice(self, from: usize, to: usize) -> &'a str {
        self.source.get(from..to).unwrap_or_default()
    }

    /// Its children, tokens included and comments left out.
    pub fn children(self) -> Vec<Self> {
        let mut cursor = self.node.walk();
        let children = self.node.children(&mut cursor).map(|node| Self { node, ..self });
        children.filter(|child| child.kind() != "comment").collect()
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.node.child_by_field_name(name).map(|node| Self { node, ..self })
    }

    /// Whether bash reads this node and the next as one word.
    pub fn touches(self, next: Self) -> bool {
        self.slice(self.end(), next.start()).split("\\\n").all(str::is_empty)
    }

    /// Whether a line break that no backslash escapes lies between this node and the next.
    pub fn is_on_a_line_before(self, next: Self) -> bool {
        self.slice(self.end(), next.start()).split("\\\n").any(|gap| gap.contains('\n'))
    }

    /// Whether the grammar skipped text that means something to bash, or saw a comment in the middle of a word.
    pub fn is_misread(self) -> bool {
        self.is_misread_between(0, self.source.len())
    }

    pub fn is_misread_inside(self) -> bool {
        self.is_misread_between(self.start(), self.end())
    }

    fn is_misread_between(self, from: usize, to: usize) -> bool {
        let is_blank = |gap: &str| gap.split("\\\n").all(|part| part.trim_matches([' ', '\t', '\n']).is_empty());
        let mut cursor = self.node.walk();
        let mut covered = from;
        loop {
            let node = cursor.node();
            // What lies between the children of these is checked when they are expanded.
            let is_token = matches!(node.kind(), "string" | "heredoc_body" | "expansion" | "command_substitution")
                && node != self.node;
            if !is_token && cursor.goto_first_child() {
                continue;
            }
            let gap = self.slice(covered, node.start_byte());
            let before = self.slice(0, node.start_byte());
            let starts_word = before.trim_end_matches("\\\n").ends_with([' ', '\t', '\n', ';', '&', '|', '(']);
            if !is_blank(gap) || (node.kind() == "comment" && !before.is_empty() && !starts_word) {
                return true;
            }
            covered = covered.max(node.end_byte());
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return !is_blank(self.slice(covered, to));
                }
            }
        }
    }
}
