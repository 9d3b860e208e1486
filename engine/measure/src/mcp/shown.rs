//! A server's command, address and messages, with whatever may be a credential left out.

use tg_policy::Policy;

use super::declared::Launch;
use crate::config::HIDDEN;

/// The options that give a variable or a header.
const GIVING: [&str; 4] = ["-e", "--env", "-H", "--header"];

/// The scheme and the host, since some services put a key in the path.
pub fn origin(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return if url.starts_with(['$', '{']) { url } else { HIDDEN }.to_owned();
    };
    let (authority, tail) = rest.split_once(['/', '?', '#', ';']).unwrap_or((rest, ""));
    // A password that was not escaped may hold any of those.
    let is_cut = authority.contains(':') && tail.contains('@');
    let host = if is_cut { HIDDEN } else { authority.rsplit('@').next().unwrap_or_default() };
    format!("{scheme}://{host}")
}

pub fn command(words: &[String], policy: &Policy) -> String {
    let quoted = |word: String| {
        if word.is_empty() || word.contains(' ') { format!("'{word}'") } else { word }
    };
    policy.mask(&masked(words, policy).map(quoted).collect::<Vec<_>>().join(" "))
}

/// What a server said, which may repeat its arguments.
pub fn said(text: &str, launch: &Launch, policy: &Policy) -> String {
    let Launch::Stdio { words, .. } = launch else { return policy.mask(text) };
    let secret = words.iter().zip(masked(words, policy)).filter(|(word, shown)| *word != shown);
    let hidden = secret.fold(text.to_owned(), |text, (word, shown)| {
        let kept = shown.strip_suffix(HIDDEN).and_then(|name| word.strip_prefix(name));
        match kept.map(str::trim).filter(|value| value.len() > 3) {
            Some(value) => text.replace(value, HIDDEN),
            None => text.replace(word, &shown),
        }
    });
    policy.mask(&hidden)
}

/// The list of the words that name a credential. An untrusted file can only add to it.
const CREDENTIALS: &str = "credential_words";

fn masked(words: &[String], policy: &Policy) -> impl Iterator<Item = String> {
    let credentials = [policy.list(CREDENTIALS), policy.trusted_list(CREDENTIALS)].concat();
    let is_name = |name: &str| {
        name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
    };
    let is_credential = move |name: &str| {
        let name = name.to_lowercase();
        let is_credential_word = |part: &str| credentials.iter().any(|word| part.ends_with(word));
        is_name(&name) && name.split(['-', '_']).any(is_credential_word)
    };
    let before = [""].into_iter().chain(words.iter().map(String::as_str));
    words.iter().zip(before).map(move |(word, before)| {
        // The values of variables and headers are never shown, also when they are arguments.
        let joined = word.split_once('=').filter(|(option, _)| GIVING.contains(option));
        let is_given = joined.is_some() || GIVING.contains(&before);
        let setting = joined.map_or(word.as_str(), |(_, setting)| setting);
        let name = setting.split_once(['=', ':']);
        let name = name.and_then(|(name, value)| Some((name, word.strip_suffix(value)?)));
        match name {
            _ if before.starts_with('-') && !word.starts_with('-') && is_credential(before) => {
                HIDDEN.to_owned()
            }
            Some((name, kept)) if is_given && is_name(name) || is_credential(name) => {
                format!("{kept}{HIDDEN}")
            }
            _ if word.contains("://") && !word.contains(' ') => origin(word),
            _ => word.clone(),
        }
    })
}
