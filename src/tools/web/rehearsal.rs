//! Parses HTML once without keeping it, to learn how much of it can be parsed for real.
//!
//! The standard's parser takes time with the square of the depth, and reopens unclosed formatting in each later
//! paragraph, so a few kilobytes can ask for gigabytes. Only the parser itself can tell which ones do.

use std::{
    borrow::Cow,
    cell::Cell,
    rc::Rc,
    time::{Duration, Instant},
};

use html5ever::{
    Attribute, ExpandedName, LocalName, Namespace, ParseOpts, QualName, parse_document,
    tendril::{StrTendril, TendrilSink},
    tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink},
};

const MAX_DEPTH: usize = 1000;
const MAX_TREE_BYTES: usize = 64 << 20;
/// About what a node or an attribute takes in the real tree.
const ITEM_BYTES: usize = 128;
/// For work that leaves no trace in the tree, such as comparing the attributes of one endless tag.
const TIME_LIMIT: Duration = Duration::from_secs(3);
const STEP_BYTES: usize = 1024;

/// The HTML as far as it stays within the limits.
pub(super) fn affordable_start(html: &str) -> &str {
    let (started, tally) = (Instant::now(), Tally::default());
    let mut parser = parse_document(&tally, ParseOpts::default());
    let mut done = 0;
    while done < html.len() {
        let end = html.floor_char_boundary(done + STEP_BYTES);
        parser.process(html[done..end].into());
        if tally.deepest.get() > MAX_DEPTH || tally.bytes.get() > MAX_TREE_BYTES || started.elapsed() > TIME_LIMIT {
            break;
        }
        done = end;
    }
    &html[..done]
}

/// Stands in for the tree.
#[derive(Default)]
struct Tally {
    bytes: Cell<usize>,
    deepest: Cell<usize>,
    /// The attributes of `<html>` and `<body>` tags after the first.
    repeats: Cell<usize>,
}

/// What the parser asks about a node, and its depth.
struct Node {
    name: QualName,
    holds_html: bool,
    depth: Cell<usize>,
}

impl Tally {
    fn node(&self, name: QualName, attributes: &[Attribute], holds_html: bool) -> Rc<Node> {
        let attributes: usize = attributes.iter().map(|attribute| ITEM_BYTES + attribute.value.len()).sum();
        self.bytes.set(self.bytes.get() + ITEM_BYTES + attributes);
        Rc::new(Node { name, holds_html, depth: Cell::new(0) })
    }

    fn nameless(&self) -> Rc<Node> {
        self.node(QualName::new(None, Namespace::default(), LocalName::default()), &[], false)
    }

    fn place(&self, child: NodeOrText<Rc<Node>>, depth: usize) {
        if let NodeOrText::AppendNode(child) = child {
            child.depth.set(depth);
            self.deepest.set(self.deepest.get().max(depth));
        }
    }
}

impl TreeSink for &Tally {
    type Handle = Rc<Node>;
    type Output = ();
    type ElemName<'a>
        = ExpandedName<'a>
    where
        Self: 'a;

    fn get_document(&self) -> Rc<Node> {
        self.nameless()
    }

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, flags: ElementFlags) -> Rc<Node> {
        self.node(name, &attributes, flags.mathml_annotation_xml_integration_point)
    }

    fn create_comment(&self, _: StrTendril) -> Rc<Node> {
        self.nameless()
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Rc<Node> {
        self.nameless()
    }

    fn append(&self, parent: &Rc<Node>, child: NodeOrText<Rc<Node>>) {
        self.place(child, parent.depth.get() + 1);
    }

    fn append_before_sibling(&self, sibling: &Rc<Node>, child: NodeOrText<Rc<Node>>) {
        self.place(child, sibling.depth.get());
    }

    fn append_based_on_parent_node(&self, sibling: &Rc<Node>, _: &Rc<Node>, child: NodeOrText<Rc<Node>>) {
        self.place(child, sibling.depth.get());
    }

    fn elem_name<'a>(&'a self, node: &'a Rc<Node>) -> ExpandedName<'a> {
        node.name.expanded()
    }

    fn is_mathml_annotation_xml_integration_point(&self, node: &Rc<Node>) -> bool {
        node.holds_html
    }

    fn get_template_contents(&self, template: &Rc<Node>) -> Rc<Node> {
        template.clone()
    }

    fn same_node(&self, one: &Rc<Node>, other: &Rc<Node>) -> bool {
        Rc::ptr_eq(one, other)
    }

    /// The real tree compares each with all that the element has, so it is charged by the square.
    fn add_attrs_if_missing(&self, _: &Rc<Node>, attributes: Vec<Attribute>) {
        self.repeats.set(self.repeats.get() + attributes.len());
        self.bytes.set(self.bytes.get() + self.repeats.get());
    }

    fn finish(self) {}
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn remove_from_parent(&self, _: &Rc<Node>) {}
    fn reparent_children(&self, _: &Rc<Node>, _: &Rc<Node>) {}
}
