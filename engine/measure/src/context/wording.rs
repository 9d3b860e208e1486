//! Whether prose uses one of some phrases.

/// Phrases that match as whole words in any case. A `#` stands for a number.
#[derive(Default, serde::Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Wording(Vec<String>);

impl From<Vec<String>> for Wording {
    fn from(phrases: Vec<String>) -> Self {
        let phrases = phrases.iter().map(|phrase| folded(phrase));
        Self(phrases.filter(|phrase| !phrase.is_empty()).collect())
    }
}

impl Wording {
    pub fn is_in(&self, text: &str) -> bool {
        let text = folded(text);
        self.0.iter().any(|phrase| {
            text.match_indices(phrase.as_str()).any(|(start, _)| {
                let before = text.get(..start).unwrap_or_default();
                let after = text.get(start + phrase.len()..).unwrap_or_default();
                !joins(before, phrase) && !joins(phrase, after)
            })
        })
    }
}

/// Whether `left` and `right` run together into one word.
pub fn joins(left: &str, right: &str) -> bool {
    left.ends_with(is_in_spaced_word) && right.starts_with(is_in_spaced_word)
}

/// Scripts from the CJK blocks on put no spaces between words.
fn is_in_spaced_word(character: char) -> bool {
    character.is_alphanumeric() && character < '\u{2E80}'
}

/// `text` with single spaces between its words.
pub fn collapsed(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn folded(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for character in collapsed(text).to_lowercase().chars() {
        match character {
            '0'..='9' if folded.ends_with('#') => {}
            '0'..='9' => folded.push('#'),
            '’' => folded.push('\''),
            other => folded.push(other),
        }
    }
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_are_whole_words_where_a_script_has_words() {
        let wording = Wording::from(["must", "# days left", "必须"].map(str::to_owned).to_vec());
        for text in ["You MUST.", "12  days\nleft", "提交前必须测试", "你must测试"] {
            assert!(wording.is_in(text), "{text}");
        }
        for text in ["mustard", "a few days left"] {
            assert!(!wording.is_in(text), "{text}");
        }
    }
}
