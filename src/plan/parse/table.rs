//! Tables that list tasks, one to a row.

use super::{
    inline::plain,
    label::{self, Label, Unit},
    lines::{Kind, Line},
    vocabulary,
};

pub struct Table {
    /// The column that numbers the rows, and the unit that its header gives them.
    number: Option<(usize, Option<Unit>)>,
    pub title: usize,
    status: Option<usize>,
    /// Whether a header says that the rows are work.
    pub names_work: bool,
}

/// The cells of a row. A bar that is escaped or in a code span does not end one.
pub fn cells(row: &str) -> Vec<&str> {
    let row = row.trim().trim_start_matches('|');
    let balanced = row.matches('`').count().is_multiple_of(2);
    let (mut in_code, mut escaped) = (false, false);
    let ends_cell = |c: char| {
        let ends = c == '|' && !in_code && !escaped;
        in_code ^= balanced && c == '`';
        escaped = c == '\\';
        ends
    };
    row.split_terminator(ends_cell).map(str::trim).collect()
}

/// The cells of a header row. They are repeated for every row, so one that no person would write is not read.
pub fn headers(row: &str) -> Option<Vec<&str>> {
    const MOST_TEXT: usize = 400;
    // Formatters pad a header to the width of its longest cell.
    const MOST_WITH_PADDING: usize = 10 * MOST_TEXT;
    let text = || row.bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
    (row.len() <= MOST_WITH_PADDING && text() <= MOST_TEXT).then(|| cells(row))
}

impl Table {
    /// Finds the columns of the table whose header is at line `at`. None if its rows cannot be tasks.
    pub fn read(lines: &[Line], at: usize) -> Option<Self> {
        let headers = headers(lines[at].text)?;
        let first_row =
            lines[at..].iter().filter(|line| line.kind != Kind::Blank).nth(2).map(|line| cells(line.text))?;
        let is = |column: usize, list| vocabulary::exactly(headers[column], &[(list, ())]).is_some();
        let status = (0..headers.len()).find(|&column| {
            is(column, "field: status")
                || first_row
                    .get(column)
                    .is_some_and(|cell| label::leading_box(cell).is_some_and(|(_, rest)| rest.is_empty()))
        });
        let is_number = |column: &usize| {
            first_row
                .get(*column)
                .is_some_and(|cell| matches!(label::number(plain(cell).trim_end_matches('.')), Some((_, ""))))
        };
        let number = (0..headers.len().min(2)).filter(|&column| Some(column) != status).take(1).find(is_number);
        let mut others = (0..headers.len()).filter(|&column| Some(column) != number && Some(column) != status);
        let named = others.clone().find(|&column| is(column, "column: title"));
        let title = named.or_else(|| {
            others.next().filter(|&column| number.is_some() || label::unit_of(headers[column]).is_some())
        })?;
        let is_work = |column: usize| label::unit_of(headers[column]).is_some_and(Unit::is_work);
        let names_work = is_work(title) || number.is_some_and(is_work);
        Some(Self { number: number.map(|column| (column, label::unit_of(headers[column]))), title, status, names_work })
    }

    pub fn label(&self, row: &str) -> Option<Label> {
        let cells = cells(row);
        let mut label = Label::read(cells.get(self.title)?, self.number.is_some());
        if let Some((column, unit)) = self.number {
            let (mut number, _) = label::number(&plain(cells.get(column)?))?;
            if unit == Some(Unit::NotWork) {
                number.unit = Unit::NotWork;
            }
            label.number = Some(number);
        }
        label.mark = self.status.and_then(|column| label::status(cells.get(column)?)).or(label.mark);
        (!label.title.is_empty()).then_some(label)
    }

    /// The cells that are neither number nor title, each with its column's header.
    pub fn details<'a>(&self, header: &'a str, row: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let is_detail = |column| column != self.title && self.number.is_none_or(|(number, _)| column != number);
        let pairs = cells(header).into_iter().zip(cells(row)).enumerate();
        pairs.filter(move |(column, (_, cell))| is_detail(*column) && !cell.is_empty()).map(|(_, pair)| pair)
    }
}
