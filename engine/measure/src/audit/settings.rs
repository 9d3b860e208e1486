//! The audit's limits and lists, which policies/measure.toml explains.

use serde::Deserialize;
use tg_policy::Count;

/// One that has a mistake counts as nothing, and the report carries the policy's warning.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Settings {
    pub chars_per_token: f64,
    pub context_window: f64,
    pub image_tokens: f64,
    pub source_extensions: Vec<String>,
    pub read_bytes_without_range: Count,
    pub suggest_folder_tokens: Count,
    pub transcript_bytes: Count,
    pub result_cap_tokens: Count,
    pub typical_line_chars: Count,
    pub bounded_read_lines: Count,
    pub bounded_search_lines: Count,
    pub bounded_list_lines: Count,
    pub bounded_shell_lines: Count,
    pub simulated_seed: Count,
    pub simulated_sessions: Count,
    pub simulated_calls: Count,
    pub simulated_read_percent: f64,
    pub simulated_read_expensive_percent: f64,
    pub simulated_search_percent: f64,
    pub simulated_search_expensive_percent: f64,
    pub simulated_list_percent: f64,
    pub simulated_list_expensive_percent: f64,
    pub simulated_shell_percent: f64,
    pub simulated_shell_expensive_percent: f64,
    pub simulated_repeat_percents: Vec<String>,
    pub simulated_wrong_percents: Vec<String>,
}
