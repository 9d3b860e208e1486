//! Sorting a command's words into its program, subcommands, options and operands.

use tg_base::paths;
use tg_policy::compiled::{Key, Named, OptionSpec, Program, Takes};
use tg_policy::written::Syntax;
use tg_policy::{Language, Policy};

use crate::action::{Command, Flag};
use crate::text::{Text, is_blank_hole};

/// The spelling of the option that a bare `-5` gives a value to.
const NUMBER_OPTION: &str = "-#";
const EXECUTABLE_ENDINGS: [&str; 4] = [".exe", ".cmd", ".bat", ".com"];

/// What the table says of a command: of every program, then of its own, then of each subcommand.
pub struct Description<'p> {
    pub policy: &'p Policy,
    table: u8,
    pub levels: Vec<Program<'p>>,
    /// What the last level's subcommands are filed under.
    prefix: Option<String>,
    /// The levels below this one, but for the first, no longer lend their options.
    lending: usize,
}

impl<'p> Description<'p> {
    pub fn new(policy: &'p Policy, table: u8) -> Self {
        let named = policy.find::<Named>(Key::Program(table, Program::EVERY));
        let every = named.and_then(|named| policy.get(named.program)).unwrap_or_default();
        Self { policy, table, levels: vec![every], prefix: None, lending: 1 }
    }

    /// Goes down to the program or subcommand filed under `key`, and gives its own name.
    pub fn enter(&mut self, key: &str) -> Option<String> {
        let named: Named = self.policy.find(Key::Program(self.table, key))?;
        self.levels.push(self.policy.get(named.program)?);
        self.prefix = named.prefix;
        Some(named.name)
    }

    /// Fills in `command` from its words.
    pub fn read(&mut self, command: &mut Command) {
        let Some(word) = command.words.first() else { return };
        let called = program_name(&word.text);
        let language = command.context.language;
        let in_language = matches!(language, Language::PowerShell | Language::Cmd)
            .then(|| format!("{language}:{called}"));
        let any_ending = called.split_once('.').map(|(stem, _)| format!("{stem}.*"));
        let keys = [in_language.as_deref(), Some(&called), any_ending.as_deref()];
        let keys = keys.into_iter().flatten();
        let own = keys.filter(|key| *key != Program::EVERY).find_map(|key| self.enter(key));
        command.described = own.is_some();
        command.names = own.into_iter().chain([called]).collect();
        command.names.dedup();
        self.sort_words(command);
        self.take_first_operand(command);
    }

    fn syntax(&self, language: Language) -> Syntax {
        let is_cmdlet = language == Language::PowerShell && self.levels.len() == 1;
        let usual = if is_cmdlet { Syntax::Words } else { Syntax::Gnu };
        self.levels.iter().rev().find_map(|level| level.syntax).unwrap_or(usual)
    }

    fn sort_words(&mut self, command: &mut Command) {
        let (mut position, mut options_ended) = (1, false);
        while let Some(word) = command.words.get(position).map(|word| word.text.as_str()) {
            let syntax = self.syntax(command.context.language);
            let is_option = match syntax {
                _ if options_ended || word.len() < 2 && syntax != Syntax::Bundle => false,
                Syntax::None => false,
                Syntax::Dos => {
                    word.starts_with('/') && !word.trim_start_matches('/').contains('/')
                        || self.exactly(word, syntax).is_some()
                }
                Syntax::Bundle => word.len() > 1 && word.starts_with('-') || position == 1,
                Syntax::Gnu | Syntax::Words | Syntax::PowerShell => word.starts_with('-'),
            };
            if is_option && word == "--" {
                (command.dashes, options_ended) = (Some(position), true);
            } else if is_option {
                position += self.option(command, position, syntax);
            } else {
                options_ended |= self.operand(command, position);
            }
            position += 1;
        }
    }

    /// Files the word at `position` as a subcommand or an operand, and says whether options end there.
    fn operand(&mut self, command: &mut Command, position: usize) -> bool {
        let options_end = self.levels.last().and_then(|level| level.options_end).map(usize::from);
        let operands = command.args.len() - command.leading;
        let Some(prefix) = self.prefix.take() else {
            command.args.push(position);
            // After a subcommand that the table lacks, the options are that subcommand's.
            let is_lending = self.lending < self.levels.len();
            return is_lending && options_end.is_some_and(|end| operands >= end);
        };
        let key = |position: usize| {
            Some(format!("{prefix} {}", command.words.get(position)?.text.to_lowercase()))
        };
        let lending = if options_end.is_some() { self.levels.len() } else { self.lending };
        if let Some(name) = key(position).and_then(|key| self.enter(&key)) {
            command.subcommands.push(name);
            command.leading += 1;
        } else if command.words.get(position).is_some_and(|word| is_blank_hole(&word.text))
            && command.words.len() > position + 1
        {
            // `git $OPTIONS reset --hard`: the subcommand may still follow.
            self.prefix = Some(prefix);
            return false;
        } else if key(position + 1)
            .is_some_and(|key| self.policy.locate(Key::Program(self.table, &key)).is_some())
            && let Some(word) = command.words.get(position)
            && let Some(flag) = command.options.last_mut()
            && flag.spellings.len() == 1
            && flag.values.is_empty()
        {
            // An option that the table lacks stands before a word that stands before a subcommand.
            flag.values.push(word.clone());
            self.prefix = Some(prefix);
            return false;
        }
        self.lending = lending;
        command.args.push(position);
        false
    }

    /// Reads the option at `position`, and gives the number of further words that it took.
    fn option(&self, command: &mut Command, position: usize, syntax: Syntax) -> usize {
        let Some((word, following)) = command.words.get(position..).and_then(<[Text]>::split_first)
        else {
            return 0;
        };
        let separators: &[char] =
            if matches!(syntax, Syntax::PowerShell | Syntax::Dos) { &[':', '='] } else { &['='] };
        let parts = word.text.split_once(separators);
        let (name, attached) =
            (parts.map_or(&*word.text, |(name, _)| name), parts.map(|(_, value)| value));
        let has_clusters = matches!(syntax, Syntax::Gnu | Syntax::Bundle);
        // In `-F=` the equals sign is the value, so one letter is read as a cluster of one.
        let is_letter = name.len() == 2 && attached.is_some() && has_clusters;
        let spec = self.exactly(name, syntax).or_else(|| self.abbreviated(name, syntax));
        let spec = spec.filter(|_| !is_letter);
        let digits =
            word.text.get(1..).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
        let mut taken = 0;
        let mut add = |written: &[&str], spec: Option<OptionSpec<'_>>, attached: Option<&str>| {
            let mut rest = following.get(taken..).unwrap_or_default();
            if syntax == Syntax::PowerShell && spec.is_some_and(|it| it.takes == Takes::Command) {
                let is_parameter = |word: &Text| self.exactly(&word.text, syntax).is_some();
                rest = rest.split(is_parameter).next().unwrap_or_default();
            }
            let (flag, used) = flag(written, spec, attached.map(|value| word.with(value)), rest);
            taken += used;
            if let Some(undone) = flag.spellings.first().and_then(|name| name.strip_prefix("--no-"))
            {
                let positive = format!("--{undone}");
                for earlier in command.options.iter_mut().rev().take(MAX_UNDONE) {
                    earlier.negated |= earlier.spellings.contains(&positive);
                }
            }
            command.options.push(flag);
        };
        if spec.is_some() || name.starts_with("--") || !has_clusters {
            add(&[name], spec, attached);
        } else if let Some(digits) = digits.filter(|_| word.text.starts_with('-')) {
            let spec = self.exactly(NUMBER_OPTION, syntax);
            add(&[name], spec, spec.map(|_| digits));
        } else {
            let letters = word.text.trim_start_matches('-');
            for (offset, letter) in letters.char_indices().take(MAX_CLUSTER) {
                let short = format!("-{letter}");
                let spec = self.exactly(&short, syntax);
                let rest = letters.get(offset + letter.len_utf8()..).unwrap_or_default();
                // In `tar cfz out.tgz`, values follow in the order of their letters.
                let has_value = spec.is_some_and(|spec| spec.takes != Takes::Nothing);
                let takes_rest = word.text.starts_with('-') && (rest.starts_with('=') || has_value);
                let value =
                    rest.strip_prefix('=').filter(|value| !value.is_empty()).unwrap_or(rest);
                let value = (takes_rest && !rest.is_empty()).then_some(value);
                let written: &[&str] = if has_value { &[&short] } else { &[&short, name] };
                add(written, spec, value);
                if value.is_some()
                    || !rest.starts_with(char::is_alphanumeric) && !rest.starts_with('-')
                {
                    break;
                }
            }
        }
        taken
    }

    fn specs(&self) -> impl Iterator<Item = &OptionSpec<'p>> + Clone {
        let lending = self.levels.iter().skip(self.lending).rev().chain(self.levels.first());
        lending.flat_map(|level| &level.options)
    }

    fn exactly(&self, name: &str, syntax: Syntax) -> Option<OptionSpec<'p>> {
        let is_named = |spelling: &str| match syntax {
            Syntax::PowerShell => spelling.eq_ignore_ascii_case(name),
            // Git Bash needs the slash doubled.
            Syntax::Dos => {
                spelling.get(1..).is_some_and(|rest| {
                    rest.eq_ignore_ascii_case(name.trim_start_matches(['/', '-']))
                }) && name.starts_with(['/', '-'])
            }
            Syntax::Words => spelling == name || name.strip_prefix('-') == Some(spelling),
            _ => spelling == name,
        };
        let mut matching = self.specs().filter(|spec| spec.spellings.split(' ').any(is_named));
        let first = matching.next()?;
        let is_implied = |spec: &OptionSpec<'_>| spec.takes == Takes::ImpliedValue;
        Some(*matching.find(|spec| is_implied(first) && !is_implied(spec)).unwrap_or(first))
    }

    fn abbreviated(&self, name: &str, syntax: Syntax) -> Option<OptionSpec<'p>> {
        let starts = |spelling: &str| {
            spelling.get(..name.len()).is_some_and(|start| {
                start == name || syntax == Syntax::PowerShell && start.eq_ignore_ascii_case(name)
            })
        };
        // `--user` is an option of its own and not short for `--user-agent`.
        let is_short_for = |spelling: &str| {
            starts(spelling)
                && (spelling.as_bytes().get(name.len()) != Some(&b'-') || name.len() < 6)
        };
        let mut matching = self.specs().filter(|spec| spec.spellings.split(' ').any(is_short_for));
        match syntax {
            Syntax::PowerShell => matching.next().copied(),
            Syntax::Gnu | Syntax::Bundle if name.starts_with("--") && name.len() > 2 => {
                let first = matching.next()?;
                matching.all(|other| other.takes == first.takes).then_some(*first)
            }
            _ => None,
        }
    }

    fn take_first_operand(&self, command: &mut Command) {
        let options =
            self.levels.last().map(|level| level.first_operand.as_slice()).unwrap_or_default();
        let is_given = options.iter().any(|option| command.options_named(option).next().is_some());
        let operand = command.operands().next().filter(|_| !is_given).cloned();
        if let Some((option, operand)) = options.first().zip(operand) {
            // It has a value but was never given, so it is no flag.
            let (spellings, values) = (vec![(*option).to_owned()], vec![operand]);
            command.options.push(Flag { spellings, values, negated: true, is_command: false });
            command.leading += 1;
        }
    }
}

/// Longer clusters and further-off negations are not real, and would make sorting quadratic.
const MAX_CLUSTER: usize = 64;
const MAX_UNDONE: usize = 256;

/// The flag, and how many of the `following` words it takes.
fn flag(
    written: &[&str],
    spec: Option<OptionSpec<'_>>,
    attached: Option<Text>,
    following: &[Text],
) -> (Flag, usize) {
    let declared = spec.iter().flat_map(|spec| spec.spellings.split(' '));
    let declared = declared.filter(|spelling| !written.contains(spelling));
    let mut spellings: Vec<_> =
        written.iter().copied().chain(declared).map(str::to_owned).collect();
    spellings.dedup();
    let takes = spec.map_or(Takes::Nothing, |spec| spec.takes);
    let negated = takes == Takes::Nothing
        && attached.as_ref().is_some_and(|value| value.text.eq_ignore_ascii_case("false"));
    let (values, used) = match (attached, takes) {
        (Some(value), _) => (vec![value], 0),
        (None, Takes::Nothing | Takes::Attached) => (Vec::new(), 0),
        (None, Takes::Value | Takes::ImpliedValue) => {
            (following.iter().take(1).cloned().collect(), 1)
        }
        (None, Takes::Command) => {
            let words = following.split(|word| word.text == ";" || word.text == "+").next();
            let words = words.unwrap_or_default();
            (words.to_vec(), following.len().min(words.len() + 1))
        }
    };
    (Flag { spellings, values, negated, is_command: takes == Takes::Command }, used)
}

/// The name of the program that `word` starts, in lower case as the table has it.
pub fn program_name(word: &str) -> String {
    let name = paths::name(word.rsplit('\\').next().unwrap_or(word)).to_lowercase();
    // Package runners take `name@version`.
    let package = name.rsplit_once('@').map(|(package, _)| package);
    let name = package.filter(|package| !package.is_empty()).unwrap_or(&name);
    let stem = EXECUTABLE_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending));
    stem.unwrap_or(name).to_owned()
}
