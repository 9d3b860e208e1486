//! The state of one shell: its directory, variables and functions.

use std::collections::BTreeMap;
use std::rc::Rc;

use tg_base::{Machine, paths};
use tg_policy::Language;
use tg_shell::ast;

use crate::action::{Command, Context, Target, Variable};
use crate::text::{HOLE, Text};

/// What a variable that names the shell is taken to hold.
const ANY_SHELL: &str = "/bin/sh";

/// A subshell is a clone, so the larger parts are shared until they change.
#[derive(Clone, Debug, Default)]
pub struct Shell {
    pub context: Rc<Context>,
    pub cwd: String,
    /// The directories that it has left, for `cd -` and `popd`.
    pub left: Rc<Vec<String>>,
    /// Whether the last command was a `cd` to a directory that is not there.
    pub cd_fails: bool,
    pub variables: Rc<BTreeMap<String, Variable>>,
    /// `$0`, `$1` and so on, if they are known.
    pub arguments: Option<Rc<[Text]>>,
    pub functions: Rc<BTreeMap<String, Rc<ast::Command>>>,
    /// Inside a function, what its local variables hide.
    pub hidden: Option<Rc<Hidden>>,
    /// Whether a loop's body is being followed.
    pub in_loop: bool,
}

/// The variables as they were before they were made local. `None` for one that was not set.
pub type Hidden = BTreeMap<String, Option<Variable>>;

impl Shell {
    pub fn new(context: Context, cwd: String) -> Self {
        Self { context: Rc::new(context), cwd, ..Self::default() }
    }

    /// A command that runs here, as yet without its words.
    pub fn command(&self, source: &str) -> Command {
        let (context, cwd) = (Rc::clone(&self.context), self.cwd.clone());
        Command { context, cwd, source: source.to_owned(), ..Command::default() }
    }

    pub fn context_mut(&mut self) -> &mut Context {
        Rc::make_mut(&mut self.context)
    }

    pub fn set(&mut self, name: &str, values: Vec<Text>, exported: bool) {
        let exported = exported || self.variables.get(name).is_some_and(|old| old.exported);
        Rc::make_mut(&mut self.variables)
            .insert(name.to_owned(), Variable { values: values.into(), exported });
    }

    /// Makes `name` end with the function that is running, if one is.
    pub fn make_local(&mut self, name: &str) {
        if let Some(hidden) = self.hidden.as_mut().filter(|hidden| !hidden.contains_key(name)) {
            let outer = Rc::make_mut(&mut self.variables).remove(name);
            Rc::make_mut(hidden).insert(name.to_owned(), outer);
        }
    }

    /// Brings back what a function's local variables hid. `outer` is what its caller's hide.
    pub fn leave_function(&mut self, outer: Option<Rc<Hidden>>) {
        for (name, variable) in
            std::mem::replace(&mut self.hidden, outer).unwrap_or_default().iter()
        {
            let variables = Rc::make_mut(&mut self.variables);
            match variable {
                Some(variable) => variables.insert(name.clone(), variable.clone()),
                None => variables.remove(name),
            };
        }
    }

    /// The short, known variables that the call has exported, each as `NAME=value`.
    pub fn environment(&self) -> Vec<String> {
        const MAX_VARIABLES: usize = 64;
        const MAX_VALUE_BYTES: usize = 256;
        let exported = self.variables.iter().filter(|(_, variable)| variable.exported);
        let known = exported.filter_map(|(name, variable)| match &*variable.values {
            [value] if value.text.len() <= MAX_VALUE_BYTES && value.is_known() => {
                Some(format!("{name}={}", value.text))
            }
            _ => None,
        });
        known.take(MAX_VARIABLES).collect()
    }

    /// The variables for a command to keep. Each later change copies them, so their number is bounded.
    pub fn kept_variables(&self) -> Rc<BTreeMap<String, Variable>> {
        const MAX_VARIABLES: usize = 256;
        if self.variables.len() <= MAX_VARIABLES {
            return Rc::clone(&self.variables);
        }
        let exported = self.variables.iter().filter(|(_, variable)| variable.exported);
        Rc::new(exported.take(MAX_VARIABLES).map(|(name, it)| (name.clone(), it.clone())).collect())
    }

    /// A variable's values, or `None` if it is not known to be set.
    pub fn get(&self, name: &str, machine: &Machine) -> Option<Vec<Text>> {
        if let Some(variable) = self.variables.get(name) {
            let mut values = variable.values.to_vec();
            // `TOKEN=$(…)` holds whatever its name says, as one from the environment does.
            if !name.contains(char::is_lowercase) {
                for value in values.iter_mut().filter(|value| !value.is_known()) {
                    value.variables.push(name.to_owned());
                }
            }
            return Some(values);
        }
        let value = match (name, name.parse::<usize>()) {
            ("@" | "*", _) => {
                return Some(self.arguments.as_ref()?.get(1..).unwrap_or_default().to_vec());
            }
            ("0", _) if self.arguments.is_none() && self.context.scripts.is_empty() => {
                ANY_SHELL.to_owned()
            }
            ("SHELL" | "BASH", _) if machine.variable(name).is_none() => ANY_SHELL.to_owned(),
            (_, Ok(index)) => {
                let argument = self.arguments.as_ref()?.get(index);
                return Some(vec![argument.cloned().unwrap_or_default()]);
            }
            ("BASH_SOURCE", _) => self.context.scripts.last()?.clone(),
            ("psscriptroot", _) => paths::parent(self.context.scripts.last()?)?.to_owned(),
            ("IFS", _) => " ".to_owned(),
            ("PWD" | "CD", _) => self.cwd.clone(),
            ("OLDPWD", _) => self.left.last()?.clone(),
            _ if self.context.remote.is_some() => return None,
            ("TMPDIR" | "TEMP" | "TMP", _)
                if machine.variable(name).is_none() && self.has_temp(name) =>
            {
                "/tmp".to_owned()
            }
            ("HOME" | "USERPROFILE", _) => machine.home()?,
            // The hook shares the agent's environment. Only paths are taken from it, never secrets.
            _ => machine
                .variable(name)
                .map(paths::portable)
                .filter(|path| paths::is_absolute(path))?,
        };
        Some(vec![Text::new(value)])
    }

    /// Whether `name` is where this shell's scripts expect a temporary directory.
    fn has_temp(&self, name: &str) -> bool {
        (name == "TMPDIR") != matches!(self.context.language, Language::PowerShell | Language::Cmd)
    }

    /// Forgets what `other`, which may have run instead, left different.
    pub fn forget_differences(&mut self, other: &Self) {
        if let Some((ours, theirs)) = self.hidden.as_mut().zip(other.hidden.as_ref())
            && !Rc::ptr_eq(ours, theirs)
        {
            Rc::make_mut(ours).extend(Hidden::clone(theirs));
        }
        if Rc::ptr_eq(&self.variables, &other.variables) {
            return;
        }
        for (name, theirs) in other.variables.iter() {
            match self.variables.get(name) {
                Some(ours) if ours.values == theirs.values => {}
                Some(_) => self.set(name, vec![Text::unknown()], false),
                None => self.set(name, theirs.values.to_vec(), theirs.exported),
            }
        }
    }

    /// Goes on after commands that may not have run, from the state `before` them. A shift among them
    /// is most often for an option that was not given, so the positional parameters stay.
    pub fn rejoin(&mut self, before: Self) {
        self.forget_differences(&before);
        self.arguments = before.arguments;
    }

    /// The path that `word` names here.
    pub fn target(&self, cwd: &str, word: &str) -> Target {
        let path = match (paths::drive(cwd), word.as_bytes()) {
            // `\a` starts at the root of the drive, and `C:a` in the directory.
            (Some(drive), [b'\\', ..]) if !word.starts_with(r"\\") => {
                paths::from_windows(&format!("{drive}{word}"))
            }
            (Some(drive), [letter, b':', next, ..])
                if drive.as_bytes().eq_ignore_ascii_case(&[*letter, b':'])
                    && !b"/\\".contains(next) =>
            {
                paths::from_windows(word.get(drive.len()..).unwrap_or_default())
            }
            _ if paths::is_windows(cwd) || paths::is_windows(word) => paths::from_windows(word),
            _ if matches!(self.context.language, Language::PowerShell | Language::Cmd) => {
                word.replace('\\', "/")
            }
            _ => word.to_owned(),
        };
        let target = Target::new(cwd, &path);
        self.shared(&target).unwrap_or(Target { remote: self.context.remote.is_some(), ..target })
    }

    /// The shell of a program that this one starts on another machine.
    pub fn go_remote(&mut self, host: String) {
        let context = Context { remote: Some(host), ..Context::clone(&self.context) };
        *self = Self::new(context, HOLE.to_string());
    }
}
