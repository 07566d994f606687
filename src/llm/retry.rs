//! Whether and when a failed request is sent again, and what is changed about it first.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{
    fault::{Fault, Kind},
    history::{self, History},
    presets::Echo,
    profile::{Profile, Thinking},
};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// A server that asks for more than this is reported instead of waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// An output limit of no more than this is not what a server objects to.
const LEAST_LOWERED: u64 = 1024;

/// How often each kind of failure is retried. The waits come to 1.5 s for 2, 7.5 s for 4 and 24 s for 6.
fn retries(kind: Kind) -> u32 {
    match kind {
        Kind::Unreachable | Kind::BadCall => 2,
        Kind::Broken | Kind::Server => 4,
        Kind::Overloaded | Kind::RateLimit => 6,
        Kind::Loading => 60,
        _ => 0,
    }
}

/// The wait before the next attempt, or None to give up. `failures` are the attempts that count against the request.
pub(super) fn wait(fault: &Fault, attempts: u32, failures: u32) -> Option<Duration> {
    let allowed = match fault.should_retry {
        Some(true) => retries(fault.kind).max(retries(Kind::Server)),
        Some(false) => 0,
        None => retries(fault.kind),
    };
    let backoff = FIRST_WAIT.saturating_mul(2u32.saturating_pow(attempts.saturating_sub(1))).min(LONGEST_BACKOFF);
    let wait = fault.retry_after.unwrap_or_else(|| backoff.mul_f64(1.0 - fastrand::f64() / 4.0));
    (failures <= allowed && wait <= LONGEST_WAIT).then_some(wait)
}

/// The rate limit that all requests to one model share.
#[derive(Default)]
pub(super) struct Pace {
    closed_until: Mutex<Option<Instant>>,
    under_way: AtomicU64,
    served: AtomicU64,
}

impl Pace {
    pub fn close_for(&self, wait: Duration) {
        let mut until = self.closed_until.lock();
        *until = (*until).max(Some(Instant::now() + wait));
    }

    pub fn remaining(&self) -> Option<Duration> {
        self.closed_until.lock().and_then(|until| until.checked_duration_since(Instant::now()))
    }

    /// Counts a request as under way, until the result is dropped.
    pub fn take_turn(&self) -> Turn<'_> {
        self.under_way.fetch_add(1, Relaxed);
        Turn { pace: self, is_served: false }
    }

    pub fn served(&self) -> u64 {
        self.served.load(Relaxed)
    }

    /// The count of failures after one more refusal. While other requests get through, the limit is only a queue. If all
    /// are refused, the last of each round finds none under way, so they do give up in the end.
    pub fn count_refusal(&self, failures: u32, served_before: u64) -> u32 {
        match (self.served() > served_before, self.under_way.load(Relaxed) > 0) {
            (true, _) => 1,
            (false, true) => failures.max(1),
            (false, false) => failures + 1,
        }
    }
}

pub(super) struct Turn<'a> {
    pace: &'a Pace,
    pub is_served: bool,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.pace.under_way.fetch_sub(1, Relaxed);
        self.pace.served.fetch_add(self.is_served.into(), Relaxed);
    }
}

/// What a refused request carried.
pub(super) struct Sent<'a> {
    pub history: &'a History<'a>,
    pub output_limit: Option<u64>,
    pub has_effort: bool,
    pub has_schema: bool,
}

/// Changes the profile so that the next request leaves out what was refused. False if there was nothing to change.
type Remedy = fn(&mut Profile, &Sent<'_>, &Fault) -> bool;

/// A server's words for an optional part of a request that it refuses, and what to do about it.
const REMEDIES: &[(&[&str], Remedy)] = &[
    (
        &[
            "bound to a different conversation",
            "blocks in the latest assistant message",
            "encrypted_content",
            "encrypted content",
            "signature",
            "of type 'reasoning'",
            "id 'rs_",
        ],
        |profile, sent, _| {
            profile.void_reasoning.extend(sent.history.reasoning().map(history::digest));
            sent.history.reasoning().next().is_some()
        },
    ),
    (&["max_completion_tokens' instead"], |profile, _, _| change(&mut profile.quirks.completion_limit, true)),
    (
        &["max_tokens", "max_output_tokens", "max_completion_tokens", "maxoutputtokens", "num_predict"],
        |profile, sent, fault| {
            let Some(limit) = sent.output_limit.filter(|limit| *limit > LEAST_LOWERED) else { return false };
            let named =
                fault.number_after(&["> ", "at most ", "or equal to `", "or equal to ", "[1, ", "only afford "]);
            profile.cap_output(named.filter(|named| (1..limit).contains(named)).unwrap_or(limit / 4));
            true
        },
    ),
    (&["stream_options"], |profile, _, _| change(&mut profile.quirks.usage_option, false)),
    (&["must be passed back", "reasoning_content is missing", "missing `reasoning_content`"], |profile, _, _| {
        profile.quirks.echo == Echo::AsReceived && change(&mut profile.quirks.echo, Echo::Always)
    }),
    (&["reasoning_content", "property 'reasoning'"], |profile, sent, _| {
        sent.history.reasoning().next().is_some() && change(&mut profile.quirks.echo, Echo::Never)
    }),
    (&["tool call id"], |profile, _, _| change(&mut profile.quirks.short_ids, true)),
    (&["after role 'tool'"], |profile, _, _| change(&mut profile.quirks.assistant_after_results, true)),
    (&["response_format", "json_schema", "output_config.format", "text.format", "grammar"], |profile, sent, _| {
        sent.has_schema && change(&mut profile.traits.schemas, false)
    }),
    (&["effort", "thinking", "reasoning"], |profile, sent, _| {
        let traits = &mut profile.traits;
        // First the levels that every reasoning model has, then none at all.
        if sent.has_effort && (traits.least, traits.most) != ("low", "high") {
            (traits.least, traits.most) = ("low", "high");
            return true;
        }
        (sent.has_effort || traits.thinking == Thinking::Levels) && change(&mut traits.thinking, Thinking::Never)
    }),
    (BLIND, |profile, sent, _| sent.history.has_images() && change(&mut profile.traits.images, false)),
    (&["image", "vision", "multimodal"], |profile, sent, _| {
        profile.void_images.extend(sent.history.image_keys());
        sent.history.has_images()
    }),
];

/// Words for a model that takes no images at all. "Unsupported image" is not among them: that is said of one bad file.
const BLIND: &[&str] = &[
    "support image input",
    "support images",
    "support vision",
    "support multimodal",
    "image input is not supported",
    "image inputs are not supported",
    "images are not supported",
    "vision is not",
    "not a vision",
    "not a multimodal",
    "image_url is only supported",
    "unknown variant `image_url`",
    "required for image input",
];

/// Says whether the setting was something else before.
fn change<T: PartialEq + Copy>(setting: &mut T, value: T) -> bool {
    std::mem::replace(setting, value) != value
}

/// Learns what the fault says about the model. True if the request is worth sending again at once.
pub(super) fn adapt(profile: &mut Profile, sent: &Sent<'_>, fault: &Fault, prompt_tokens: u64) -> bool {
    match fault.kind {
        Kind::NoTools => profile.info.tools = false,
        Kind::Overflow => {
            if let Some(window) = fault.window() {
                profile.limit_window(window);
            }
            // Some servers count the output limit, too, and say so.
            return fault.mentions(&["in the completion", "in the output", "max_tokens", "output tokens"])
                && prompt_tokens < profile.info.context_window
                && sent.output_limit.is_some_and(|sent| profile.output_limit(prompt_tokens) < sent);
        }
        Kind::Rejected | Kind::NoCredit => {
            return REMEDIES.iter().any(|(signs, remedy)| fault.mentions(signs) && remedy(profile, sent, fault));
        }
        _ => {}
    }
    false
}
