//! What is known of one model: from the catalogue and the settings at first, then from what its server says.

use std::collections::HashSet;

use super::{
    catalogue::{self, Price},
    endpoint::Provider,
    presets::{Hosting, Quirks},
    wire::Format,
};
use crate::protocol::{Effort, Usage};

const UNKNOWN_WINDOW: u64 = 128_000;
const UNKNOWN_OUTPUT: u64 = 16_384;
/// Ollama takes memory for the whole window, so it gets less than most models were trained for.
const OLLAMA_WINDOW: u64 = 32_768;
/// More than any reply needs. Some providers count the limit, not the reply, against rate limits and credit.
const MOST_OUTPUT: u64 = 64_000;
const LEAST_OUTPUT: u64 = 256;

#[derive(Debug, Clone, PartialEq)]
pub struct ModelInfo {
    pub provider: String,
    pub id: String,
    pub context_window: u64,
    /// At most a quarter of the window.
    pub max_output: u64,
    /// False means guided mode.
    pub tools: bool,
    pub price: Option<Price>,
}

impl ModelInfo {
    /// The cost of one request, in US dollars.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        self.price.map(|price| price.of(usage))
    }
}

/// How a model is told to think.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Thinking {
    /// Nothing is sent unless the user sets an effort.
    Unknown,
    Never,
    /// By a number of tokens.
    Budget,
    /// By a word.
    Levels,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Traits {
    pub thinking: Thinking,
    /// Its words for the least and the most effort.
    pub least: &'static str,
    pub most: &'static str,
    pub images: bool,
    pub schemas: bool,
}

impl Traits {
    /// The model's word for the effort, if it is to be told one.
    pub fn level(&self, effort: Option<Effort>) -> Option<&'static str> {
        effort.filter(|_| self.thinking != Thinking::Never).map(|effort| match effort {
            Effort::Off => self.least,
            Effort::Low => "low",
            Effort::Medium => "medium",
            Effort::High => "high",
            Effort::Max => self.most,
        })
    }
}

/// The effort as a number of tokens.
pub(super) fn budget(effort: Effort) -> u64 {
    match effort {
        Effort::Off => 0,
        Effort::Low => 2048,
        Effort::Medium => 8192,
        Effort::High => 16_384,
        Effort::Max => 24_576,
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Profile {
    pub info: ModelInfo,
    /// The server's name for the model, which is its id unless planwright imported it.
    pub served_as: String,
    pub traits: Traits,
    pub quirks: Quirks,
    /// False while the limits are a guess. A server that needs no output limit is then sent none.
    pub knows_limits: bool,
    /// Signed reasoning that the server no longer takes back, by `history::digest`.
    pub void_reasoning: HashSet<u64>,
    /// Images of a request that was refused for one of them, by `history::image_key`.
    pub void_images: HashSet<(usize, blake3::Hash)>,
    output_cap: u64,
    /// How far the window may grow, where each request chooses its own and the user has chosen none.
    largest_window: Option<u64>,
}

impl Profile {
    pub fn new(provider: &Provider, id: &str, window: Option<u64>) -> Self {
        let preset = provider.preset;
        let is_own = matches!(preset.hosting, Hosting::Own | Hosting::Managed);
        let entry = if is_own { None } else { catalogue::find(preset.vendor, id) };
        let has = |flag| entry.is_some_and(|entry| entry.has(flag));
        let thinking = match entry {
            None => Thinking::Unknown,
            Some(_) if has("budget") => Thinking::Budget,
            Some(_) if has("levels") => Thinking::Levels,
            Some(_) => Thinking::Never,
        };
        let traits = Traits {
            thinking,
            least: if has("none") || entry.is_none() { "none" } else { "low" },
            most: ["max", "xhigh"].into_iter().find(|level| has(level)).unwrap_or("high"),
            images: has("vision") || entry.is_none(),
            schemas: true,
        };
        let info = ModelInfo {
            provider: provider.name.clone(),
            id: id.to_owned(),
            context_window: 0,
            max_output: 0,
            tools: provider.own.tools.unwrap_or(true),
            price: if is_own { Some(Price::default()) } else { entry.and_then(|entry| entry.price) },
        };
        let output_cap = entry.map_or(UNKNOWN_OUTPUT, |entry| entry.max_output.min(MOST_OUTPUT));
        let mut profile = Self {
            info,
            served_as: id.to_owned(),
            traits,
            quirks: preset.quirks,
            knows_limits: false,
            void_reasoning: HashSet::new(),
            void_images: HashSet::new(),
            output_cap,
            largest_window: (preset.format == Format::Ollama && window.is_none()).then_some(u64::MAX),
        };
        let known =
            window.or(entry.map(|entry| entry.window)).or((preset.format == Format::Ollama).then_some(OLLAMA_WINDOW));
        profile.set_window(known.unwrap_or(UNKNOWN_WINDOW));
        profile.knows_limits = known.is_some();
        profile
    }

    /// Takes the server's word on the most that the model can hold.
    pub fn limit_window(&mut self, most: u64) {
        self.largest_window = self.largest_window.map(|largest| largest.min(most));
        if most < self.info.context_window || !self.knows_limits {
            self.set_window(most);
        }
    }

    /// A larger window, if the prompt needs one and the model has it. It doubles, since each change reloads the model.
    pub fn grown_window(&self, prompt_tokens: u64) -> Option<u64> {
        let needed = prompt_tokens.saturating_add(prompt_tokens / 8).checked_next_power_of_two()?;
        Some(needed.min(self.largest_window?)).filter(|grown| *grown > self.info.context_window)
    }

    pub fn set_window(&mut self, window: u64) {
        self.info.context_window = window;
        self.knows_limits = true;
        self.cap_output(self.output_cap);
    }

    pub fn cap_output(&mut self, cap: u64) {
        self.output_cap = cap;
        self.info.max_output = cap.min(self.info.context_window / 4).max(1);
    }

    /// The output limit that fits beside a prompt whose size is only an estimate.
    pub fn output_limit(&self, prompt_tokens: u64) -> u64 {
        let room = self.info.context_window.saturating_sub(prompt_tokens.saturating_add(prompt_tokens / 16));
        room.max(LEAST_OUTPUT).min(self.info.max_output)
    }
}
