//! The limits and prices of hosted models. A look-up searches the table's text and parses one row.

use crate::protocol::Usage;

const TABLE: &str = include_str!("models.tsv");

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Rates {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
}

impl Rates {
    fn parse(text: &str) -> Option<Self> {
        let mut rates = text.split(',').map(|rate| rate.parse().ok());
        let mut next = || rates.next().flatten();
        Some(Self { input: next()?, output: next()?, cache_read: next()?, cache_write: next()? })
    }
}

/// The default is free.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Price {
    usual: Rates,
    /// The rates for a whole request whose prompt is longer than this.
    long: Option<(u64, Rates)>,
}

impl Price {
    /// US dollars for a million tokens in, and out.
    pub fn per_million(&self) -> (f64, f64) {
        (self.usual.input, self.usual.output)
    }

    /// The cost of one request, in US dollars.
    pub fn of(&self, usage: &Usage) -> f64 {
        let rates = self.long.filter(|(above, _)| usage.input > *above).map_or(self.usual, |(_, rates)| rates);
        let fresh = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
        (fresh as f64 * rates.input
            + usage.cache_read as f64 * rates.cache_read
            + usage.cache_write as f64 * rates.cache_write
            + usage.output as f64 * rates.output)
            / 1e6
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Entry {
    pub vendor: &'static str,
    pub id: &'static str,
    pub window: u64,
    pub max_output: u64,
    pub price: Option<Price>,
    flags: &'static str,
}

impl Entry {
    fn parse(row: &'static str) -> Option<Self> {
        let mut columns = row.split('\t');
        let mut next = || columns.next();
        let (vendor, id, window, max_output) = (next()?, next()?, next()?.parse().ok()?, next()?.parse().ok()?);
        let (usual, long, flags) = (Rates::parse(next()?), next()?.split_once(':'), next()?);
        let long = long.and_then(|(above, rates)| above.parse().ok().zip(Rates::parse(rates)));
        Some(Self { vendor, id, window, max_output, price: usual.map(|usual| Price { usual, long }), flags })
    }

    /// `update.py` says what the flags mean.
    pub fn has(&self, flag: &str) -> bool {
        self.flags.split(',').any(|own| own == flag)
    }
}

/// The rows of one vendor, or of all, with their ids.
fn rows(vendor: Option<&str>) -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE.lines().filter_map(move |row| {
        let (own, rest) = row.split_once('\t')?;
        vendor.is_none_or(|vendor| vendor == own).then_some((rest.split_once('\t')?.0, row))
    })
}

pub(super) fn exact(vendor: Option<&str>, id: &str) -> Option<Entry> {
    rows(vendor).find(|(own, _)| *own == id).and_then(|(_, row)| Entry::parse(row))
}

/// Whether only the model's maker, and those who resell it, can run it.
pub(super) fn is_closed(id: &str) -> bool {
    ["claude-", "gpt-", "gemini-", "grok-"].iter().any(|family| id.starts_with(family))
}

/// The model's own row. A model that is newer than the table gets its nearest relative's limits, but no price.
pub(super) fn find(vendor: Option<&str>, id: &str) -> Option<Entry> {
    // Gateways put the maker in front, and OpenRouter writes Claude's versions with dots.
    let bare = id.rsplit('/').next().unwrap_or(id);
    let bare = if bare.starts_with("claude-") { bare.replace('.', "-") } else { bare.to_owned() };
    exact(vendor, id).or_else(|| exact(vendor, &bare)).or_else(|| {
        // Self-hosted models share names with hosted ones, but not limits.
        let family = bare.find('-').filter(|_| vendor.is_some() || is_closed(&bare))? + 1;
        let shared = |own: &str| own.bytes().zip(bare.bytes()).take_while(|(a, b)| a == b).count();
        // Rows are sorted, and of equals the last wins: the newest.
        let (own, row) = rows(vendor).max_by_key(|(own, _)| shared(own))?;
        Entry::parse(row).filter(|_| shared(own) > family).map(|entry| Entry { price: None, ..entry })
    })
}

/// The vendor's models that are not retired.
pub(super) fn current(vendor: &str) -> impl Iterator<Item = Entry> {
    rows(Some(vendor)).filter_map(|(_, row)| Entry::parse(row)).filter(|entry| !entry.has("old"))
}
