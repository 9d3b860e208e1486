//! The syntax of one git config file.
//!
//! Git stops at a malformed line. Here it is skipped, so that the rest can still be answered.

use std::iter::Peekable;
use std::str::Chars;

type Input<'a> = Peekable<Chars<'a>>;

/// The keys and values in order. Section and variable names come out in lower case.
pub fn entries(text: &str) -> Vec<(String, String)> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let input = &mut text.chars().peekable();
    let mut entries = Vec::new();
    let mut section = None;
    while let Some(&next) = input.peek() {
        if next.is_ascii_whitespace() {
            input.next();
        } else if input.next_if_eq(&'[').is_some() {
            section = header(input);
        } else if next.is_ascii_alphabetic() {
            if let (Some((name, value)), Some(section)) = (variable(input), &section) {
                entries.push(([section, ".", &name].concat(), value));
            }
        } else {
            skip_line(input);
        }
    }
    entries
}

fn header(input: &mut Input) -> Option<String> {
    let mut section = name(input, &['-', '.']);
    skip_blanks(input);
    if input.next_if_eq(&'"').is_some() {
        section.push('.');
        loop {
            match next_in_line(input)? {
                '"' => break,
                '\\' => section.push(next_in_line(input)?),
                other => section.push(other),
            }
        }
    }
    input.next_if_eq(&']').map(|_| section)
}

fn variable(input: &mut Input) -> Option<(String, String)> {
    let name = name(input, &['-']);
    skip_blanks(input);
    match next_in_line(input) {
        None => Some((name, "true".to_owned())),
        Some('=') => Some((name, value(input))),
        Some(_) => {
            skip_line(input);
            None
        }
    }
}

fn value(input: &mut Input) -> String {
    let mut value = String::new();
    let mut without_trailing_blanks = 0;
    let mut quoted = false;
    while let Some(next) = next_in_line(input) {
        match next {
            '#' | ';' if !quoted => skip_line(input),
            ' ' | '\t' | '\r' if !quoted => {
                if !value.is_empty() {
                    value.push(next);
                }
            }
            _ => {
                match next {
                    '"' => quoted = !quoted,
                    '\\' => value.extend(input.next().and_then(unescape)),
                    other => value.push(other),
                }
                without_trailing_blanks = value.len();
            }
        }
    }
    value.truncate(without_trailing_blanks);
    value
}

fn unescape(escaped: char) -> Option<char> {
    match escaped {
        '\n' => None,
        'n' => Some('\n'),
        't' => Some('\t'),
        'b' => Some('\u{8}'),
        other => Some(other),
    }
}

fn name(input: &mut Input, punctuation: &[char]) -> String {
    std::iter::from_fn(|| input.next_if(|c| c.is_ascii_alphanumeric() || punctuation.contains(c)))
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

fn next_in_line(input: &mut Input) -> Option<char> {
    input.next_if(|c| *c != '\n')
}

fn skip_blanks(input: &mut Input) {
    while input.next_if(|c| matches!(c, ' ' | '\t')).is_some() {}
}

fn skip_line(input: &mut Input) {
    while next_in_line(input).is_some() {}
}
