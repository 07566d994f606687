//! The built-in providers, and the ways in which their servers differ. All of it is data.

use super::wire::Format;

#[derive(Debug, Clone, Copy)]
pub(super) struct Preset {
    pub name: &'static str,
    pub title: &'static str,
    pub format: Format,
    /// The first is the default. Discovery tries them all.
    pub addresses: &'static [&'static str],
    pub address_variable: Option<&'static str>,
    pub key_variables: &'static [&'static str],
    pub key_header: KeyHeader,
    pub hosting: Hosting,
    /// Whose rows of the catalogue apply. None means anybody's.
    pub vendor: Option<&'static str>,
    pub default_model: Option<&'static str>,
    pub quirks: Quirks,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Hosting {
    /// A vendor's service, which needs a key.
    Vendor,
    /// A server that the user runs. It costs nothing, and is looked for on the first run.
    Own,
    /// Any server at all.
    Unknown,
    /// Started by planwright.
    Managed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum KeyHeader {
    Bearer,
    Named(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Quirks {
    /// The output limit is called `max_completion_tokens`, not `max_tokens`.
    pub completion_limit: bool,
    /// Usage must be asked for with `stream_options`.
    pub usage_option: bool,
    pub echo: Echo,
    pub effort: EffortField,
    /// Call ids must be nine letters or digits.
    pub short_ids: bool,
    /// The user may not speak straight after a tool.
    pub assistant_after_results: bool,
    /// Claude, behind this gateway, needs Anthropic's cache marks.
    pub claude_cache_marks: bool,
    /// The server cuts a long prompt without a word, so its window is asked for beforehand.
    pub cuts_silently: bool,
}

/// Whether reasoning goes back to a Chat Completions server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Echo {
    Never,
    /// In the field that it came in.
    AsReceived,
    /// As `reasoning_content` on every reply, even one that another model wrote.
    Always,
}

/// How a Chat Completions server is told the effort.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum EffortField {
    /// `reasoning_effort`
    Flat,
    /// `reasoning.effort`
    Nested,
    /// `reasoning_effort`, and `thinking.type` to turn it off.
    FlatWithSwitch,
}

const USUAL: Quirks = Quirks {
    completion_limit: false,
    usage_option: true,
    echo: Echo::AsReceived,
    effort: EffortField::Flat,
    short_ids: false,
    assistant_after_results: false,
    claude_cache_marks: false,
    cuts_silently: false,
};

/// Any Chat Completions server. The other presets say how they differ from it.
pub(super) const COMPATIBLE: Preset = Preset {
    name: "openai-compatible",
    title: "Another server (Chat Completions)",
    format: Format::Chat,
    addresses: &[],
    address_variable: Some("OPENAI_BASE_URL"),
    key_variables: &["OPENAI_COMPATIBLE_API_KEY"],
    key_header: KeyHeader::Bearer,
    hosting: Hosting::Unknown,
    vendor: None,
    default_model: None,
    quirks: USUAL,
};

const VENDOR: Preset = Preset { address_variable: None, hosting: Hosting::Vendor, ..COMPATIBLE };
const OWN: Preset = Preset { address_variable: None, hosting: Hosting::Own, ..COMPATIBLE };

const AZURE: Preset = Preset {
    name: "azure",
    title: "Azure OpenAI",
    format: Format::Responses,
    address_variable: Some("AZURE_OPENAI_ENDPOINT"),
    key_variables: &["AZURE_OPENAI_API_KEY"],
    key_header: KeyHeader::Named("api-key"),
    vendor: Some("openai"),
    ..VENDOR
};

pub(super) const LOCAL: Preset = Preset {
    name: "local",
    title: "A model on this machine",
    format: Format::Ollama,
    key_variables: &[],
    hosting: Hosting::Managed,
    quirks: Quirks { cuts_silently: true, ..USUAL },
    ..OWN
};

/// In the order of preference on the first run.
pub(super) const PRESETS: &[Preset] = &[
    Preset {
        name: "anthropic",
        title: "Anthropic",
        format: Format::Anthropic,
        addresses: &["https://api.anthropic.com"],
        address_variable: Some("ANTHROPIC_BASE_URL"),
        key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
        key_header: KeyHeader::Named("x-api-key"),
        vendor: Some("anthropic"),
        default_model: Some("claude-sonnet-5-5"),
        ..VENDOR
    },
    Preset {
        name: "openai",
        title: "OpenAI",
        format: Format::Responses,
        addresses: &["https://api.openai.com/v1"],
        address_variable: Some("OPENAI_BASE_URL"),
        key_variables: &["OPENAI_API_KEY"],
        vendor: Some("openai"),
        default_model: Some("gpt-6.2-sol"),
        ..VENDOR
    },
    Preset {
        name: "gemini",
        title: "Google Gemini",
        format: Format::Gemini,
        addresses: &["https://generativelanguage.googleapis.com"],
        address_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        key_header: KeyHeader::Named("x-goog-api-key"),
        vendor: Some("gemini"),
        default_model: Some("gemini-3.8-flash"),
        ..VENDOR
    },
    Preset {
        name: "openrouter",
        title: "OpenRouter",
        addresses: &["https://openrouter.ai/api/v1"],
        key_variables: &["OPENROUTER_API_KEY"],
        default_model: Some("anthropic/claude-sonnet-5.5"),
        quirks: Quirks { effort: EffortField::Nested, claude_cache_marks: true, ..USUAL },
        ..VENDOR
    },
    Preset {
        name: "deepseek",
        title: "DeepSeek",
        addresses: &["https://api.deepseek.com"],
        key_variables: &["DEEPSEEK_API_KEY"],
        vendor: Some("deepseek"),
        default_model: Some("deepseek-v4-pro"),
        quirks: Quirks { echo: Echo::Always, effort: EffortField::FlatWithSwitch, ..USUAL },
        ..VENDOR
    },
    Preset {
        name: "xai",
        title: "xAI",
        addresses: &["https://api.x.ai/v1"],
        key_variables: &["XAI_API_KEY"],
        vendor: Some("xai"),
        default_model: Some("grok-4.7"),
        quirks: Quirks { echo: Echo::Never, ..USUAL },
        ..VENDOR
    },
    Preset {
        name: "mistral",
        title: "Mistral",
        addresses: &["https://api.mistral.ai/v1"],
        key_variables: &["MISTRAL_API_KEY"],
        vendor: Some("mistral"),
        default_model: Some("mistral-large-latest"),
        quirks: Quirks {
            usage_option: false,
            echo: Echo::Never,
            short_ids: true,
            assistant_after_results: true,
            ..USUAL
        },
        ..VENDOR
    },
    Preset {
        name: "groq",
        title: "Groq",
        addresses: &["https://api.groq.com/openai/v1"],
        key_variables: &["GROQ_API_KEY"],
        vendor: Some("groq"),
        default_model: Some("openai/gpt-oss-120b"),
        quirks: Quirks { completion_limit: true, echo: Echo::Never, ..USUAL },
        ..VENDOR
    },
    AZURE,
    Preset {
        name: "azure-chat",
        title: "Azure (Chat Completions)",
        format: Format::Chat,
        quirks: Quirks { completion_limit: true, ..USUAL },
        ..AZURE
    },
    Preset {
        name: "ollama",
        title: "Ollama",
        format: Format::Ollama,
        addresses: &["http://127.0.0.1:11434"],
        address_variable: Some("OLLAMA_HOST"),
        key_variables: &["OLLAMA_API_KEY"],
        quirks: LOCAL.quirks,
        ..OWN
    },
    Preset {
        name: "lmstudio",
        title: "LM Studio",
        addresses: &["http://127.0.0.1:1234/v1"],
        key_variables: &["LMSTUDIO_API_KEY"],
        quirks: LOCAL.quirks,
        ..OWN
    },
    Preset {
        name: "llamacpp",
        title: "llama.cpp",
        addresses: &["http://127.0.0.1:9931/v1", "http://127.0.0.1:8080/v1"],
        key_variables: &["LLAMA_API_KEY"],
        ..OWN
    },
    Preset {
        name: "vllm",
        title: "vLLM",
        addresses: &["http://127.0.0.1:8000/v1"],
        key_variables: &["VLLM_API_KEY"],
        ..OWN
    },
    COMPATIBLE,
    LOCAL,
];

/// Case and punctuation do not matter, so `llama.cpp` and `LM-Studio` are found too.
pub(super) fn find(name: &str) -> Option<&'static Preset> {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase())
    }
    PRESETS.iter().find(|preset| letters(preset.name).eq(letters(name)))
}
