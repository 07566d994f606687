//! Templates: outlines of common kinds of plan, for the planner to fill in.

use super::parse::{
    self,
    lines::{self, Kind},
};

const BUILT_IN: [(&str, &str); 6] = [
    ("feature", include_str!("templates/feature.md")),
    ("bug-fix", include_str!("templates/bug-fix.md")),
    ("refactor", include_str!("templates/refactor.md")),
    ("api-endpoint", include_str!("templates/api-endpoint.md")),
    ("feature-flag", include_str!("templates/feature-flag.md")),
    ("database-migration", include_str!("templates/database-migration.md")),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Template {
    pub name: String,
    /// One line, for a menu.
    pub description: String,
    pub markdown: String,
}

impl Template {
    pub fn built_in() -> Vec<Self> {
        BUILT_IN.iter().map(|(name, text)| Self::from_markdown(name, text)).collect()
    }

    /// The description is the front matter's, or else the first line of prose, or else the first heading.
    pub fn from_markdown(name: &str, text: &str) -> Self {
        let text = parse::normalise(text);
        let lines = lines::scan(&text);
        let (front, body) = lines.split_at(lines.iter().take_while(|line| line.kind == Kind::FrontMatter).count());
        let stated = front
            .iter()
            .find_map(|line| line.text.strip_prefix("description:"))
            .map(|text| text.trim().trim_matches(['"', '\'']));
        let first = |wanted: fn(Kind) -> bool| body.iter().find(|line| wanted(line.kind)).map(|line| line.text);
        let description =
            stated.or(first(|kind| kind == Kind::Text)).or(first(|kind| matches!(kind, Kind::Heading(_))));
        let markdown = lines::dedent(body.iter().map(|line| line.raw)) + "\n";
        Self { name: name.to_owned(), description: description.unwrap_or_default().to_owned(), markdown }
    }
}
