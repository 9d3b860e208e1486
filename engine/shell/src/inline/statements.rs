//! Statements, and everything that gives a name a meaning: imports, assignments and loops.

use super::value::{Value, height, local};
use super::{Binding, Reader};
use crate::Dialect::{JavaScript, Perl, Php, Python, Ruby};
use crate::ast::{Assignment, CommandKind, Modifier, Part, Script, Word};
use crate::scan::{is_name, leading, opaque, output_of, statement};

/// The statements that make the calls in `word`.
fn effects(word: Word, script: &mut Script) {
    for part in word {
        match part {
            Part::Substitution { script: calls, .. } => script.extend(calls),
            Part::Opaque(inner) => effects(inner, script),
            Part::Variable { modifier: Modifier::Default(or), .. } => effects(or, script),
            _ => {}
        }
    }
}

impl<'a> Reader<'a> {
    /// Makes the value's calls now, for a value that nothing else will use.
    pub(super) fn discard(&mut self, value: Value) {
        effects(value.into_word(), &mut self.script);
    }

    /// Reads up to a closing bracket, or to a line that is not indented past `margin`.
    pub(super) fn statements(&mut self, margin: Option<usize>) {
        loop {
            let start = self.scan.at;
            self.skip(true);
            let indent = self.scan.since(start).rsplit_once('\n').map(|(_, indent)| indent.len());
            if indent.zip(margin).is_some_and(|(indent, margin)| indent <= margin) {
                self.scan.at = start;
                return;
            }
            if self.at_closer() {
                return;
            }
            let start = self.scan.at;
            self.statement();
            if self.scan.at == start {
                self.scan.bump();
            }
        }
    }

    fn statement(&mut self) {
        let start = self.scan.at;
        if !self.import() && !self.for_loop() && !self.declaration() {
            let value = self.expression();
            if self.language == Python && self.keyword("as") {
                self.blanks();
                let name = self.name();
                self.assign(start, name, value, false);
            } else {
                self.discard(value);
            }
        }
    }

    pub(super) fn assign(&mut self, start: usize, name: &'a str, value: Value, append: bool) {
        if append && matches!(self.names.get(name), Some(Binding::Literal(Value::List(_)))) {
            let longer = self.look_up(name).plus("", value);
            return self.assign(start, name, longer, false);
        }
        let binding = match &value {
            _ if append => Binding::Variable,
            Value::Name(path) => Binding::Alias(path.clone()),
            Value::Environment => Binding::Alias("ENV".to_owned()),
            Value::List(_) | Value::Object(_) if height(&value.clone().into_word()) == 0 => {
                Binding::Literal(value.clone())
            }
            _ => Binding::Variable,
        };
        self.scan.count(1);
        let is_alias = matches!(binding, Binding::Alias(_));
        self.names.insert(name, binding);
        if !is_alias {
            let array = matches!(value, Value::List(_));
            let assignment =
                Assignment { name: local(name), values: value.into_words(), array, append };
            self.script.push(statement(self.scan.assignment(start, assignment)));
        }
    }

    /// What a name that is not being called or assigned stands for.
    pub(super) fn look_up(&mut self, name: &'a str) -> Value {
        let as_variable = Value::local(name);
        match self.names.get(name) {
            Some(Binding::Alias(path)) => Value::named(path.clone()),
            // A method may change it.
            Some(Binding::Literal(..)) if self.scan.sees(".") && !self.scan.sees(".join") => {
                self.assign(self.scan.at, name, Value::unknown([]), false);
                as_variable
            }
            Some(Binding::Literal(value)) => {
                self.scan.count(value.weight());
                value.clone()
            }
            Some(Binding::Variable) => as_variable,
            None if ["%ENV", "$ENV", "$_ENV", "$_SERVER"].contains(&name) => Value::Environment,
            None if name.starts_with(['$', '@', '%']) && self.language != JavaScript => {
                Value::unknown([])
            }
            None => Value::named(name.to_owned()),
        }
    }

    fn import(&mut self) -> bool {
        match (self.language, self.next_name()) {
            (Python, "import" | "from") => self.python_import(),
            (JavaScript, "import") => return self.javascript_import(),
            (Perl, "use" | "no") => drop(self.scan.take_while(|c| c != ';' && c != '\n')),
            _ => return false,
        }
        true
    }

    fn dotted(&mut self) -> &'a str {
        self.blanks();
        self.scan.take_while(|c| is_name(c) || c == '.')
    }

    fn python_import(&mut self) {
        let module = self.keyword("from").then(|| self.dotted());
        if !self.keyword("import") {
            return;
        }
        self.bracketed = self.symbol("(");
        loop {
            let name = self.dotted();
            let alias = if self.keyword("as") { self.dotted() } else { name };
            let path = module.map_or_else(|| name.to_owned(), |module| format!("{module}.{name}"));
            self.bind_alias(alias, Value::named(path));
            if !self.symbol(",") {
                break;
            }
        }
        if std::mem::take(&mut self.bracketed) {
            self.scan.eat(")");
        }
    }

    fn bind_alias(&mut self, name: &'a str, value: Value) {
        self.assign(self.scan.at, name, value, false);
    }

    fn javascript_import(&mut self) -> bool {
        let start = self.scan.at;
        self.name();
        if self.symbol("(") || self.scan.sees(".") {
            self.scan.at = start;
            return false;
        }
        let clause =
            self.scan.take_while(|c| is_name(c) || c.is_whitespace() || "{},*$".contains(c));
        let module = self.literal().and_then(|path| path.text().map(super::calls::module));
        let module = module.unwrap_or_else(|| Value::unknown([]));
        let clause = clause.trim_end().trim_end_matches("from");
        let (whole, members) = clause.split_once('{').unwrap_or((clause, ""));
        for name in whole.split(',').filter_map(|item| item.split_whitespace().last()) {
            self.bind_alias(name, module.clone());
        }
        self.bind_members(members, &module);
        true
    }

    /// Binds the names in `a, b: c` or `a, b as c` to members of `source`.
    fn bind_members(&mut self, pattern: &'a str, source: &Value) {
        for item in pattern.split(',') {
            let item = item.split('=').next().unwrap_or(item);
            let mut names = item.split(|c| !is_name(c) && c != '$').filter(|name| !name.is_empty());
            if let Some(member) = names.next() {
                self.bind_alias(names.next_back().unwrap_or(member), source.clone().member(member));
            }
        }
    }

    /// An assignment to a pattern or to a name with a type. Plain ones are expressions.
    fn declaration(&mut self) -> bool {
        let start = self.scan.at;
        let declared = ["const", "let", "var", "my"].iter().any(|word| self.keyword(word));
        self.blanks();
        let text = self.scan.nearby();
        let allowed = if declared { ",$@:|<>.(){}[] \n" } else { ",: []" };
        let left = leading(text, |c| is_name(c) || allowed.contains(c));
        let right = text.strip_prefix(left).and_then(|rest| rest.strip_prefix('='));
        let first = self.next_name();
        let is_typed = self.is(&[Python, JavaScript])
            && !first.is_empty()
            && left.strip_prefix(first).is_some_and(|rest| rest.starts_with(':'));
        let is_pattern = if declared {
            left.starts_with(['{', '[', '('])
        } else {
            self.is(&[Python, Ruby]) && left.contains(',') && !left.contains('[')
        };
        if right.is_none_or(|right| right.starts_with(['=', '>']))
            || self.is_keyword(first)
            || !(is_typed || is_pattern)
        {
            self.scan.at = start;
            return false;
        }
        self.scan.at += left.len() + 1;
        let mut value = self.expression();
        while !declared && self.symbol(",") {
            value = Value::List(value.into_words()).plus("", self.expression());
        }
        if is_typed {
            self.assign(start, first, value, false);
        } else if left.starts_with('{') && matches!(value, Value::Name(_) | Value::Environment) {
            self.bind_members(left, &value);
        } else {
            self.unpack(start, left, value);
        }
        true
    }

    fn unpack(&mut self, start: usize, pattern: &'a str, value: Value) {
        let names =
            || pattern.split(|c| !is_name(c) && !"$@".contains(c)).filter(|n| !n.is_empty());
        let items = match value {
            Value::List(items) if items.len() == names().count() => items,
            value => {
                self.discard(value);
                Vec::new()
            }
        };
        let mut items = items.into_iter();
        for name in names() {
            self.scan.count(4);
            let item = items.next().unwrap_or_else(|| opaque([]));
            self.assign(start, name, Value::Word(item), false);
        }
    }

    /// The head of a loop over items, from after `for`: its variables and the items.
    fn loop_head(&mut self) -> Option<(Vec<&'a str>, Value)> {
        let start = self.scan.at;
        let mut names = Vec::new();
        let opened = self.language == JavaScript && self.symbol("(");
        while names.len() < 16 {
            self.blanks();
            self.scan.take_while(|c| "([{}]), ".contains(c) && self.language != Perl);
            match self.name() {
                "const" | "let" | "var" | "my" => {}
                "in" | "of" if self.language != Perl => break,
                "" if self.language == Perl && self.scan.sees("(") => break,
                name if name.is_empty() || (self.language == Perl && !name.starts_with('$')) => {
                    self.scan.at = start;
                    return None;
                }
                name => names.push(name),
            }
        }
        if self.language == Perl && names.is_empty() {
            self.scan.at = start;
            return None;
        }
        let items = self.expression();
        if opened {
            self.symbol(")");
        }
        Some((names, items))
    }

    /// Gives a loop's variables their meaning. Returns the first, and what it takes in turn.
    fn bind_loop(&mut self, names: &[&'a str], items: Value) -> (String, Vec<Word>) {
        let mut items = items.into_words();
        if names.len() != 1 || items.is_empty() {
            items = vec![opaque(items)];
        }
        for name in names.iter().skip(1) {
            self.bind_alias(name, Value::unknown([]));
        }
        let name = names.first().copied().unwrap_or("_");
        self.names.insert(name, Binding::Variable);
        (local(name), items)
    }

    fn for_loop(&mut self) -> bool {
        let start = self.scan.at;
        let found = !self.is(&[Ruby, Php]) && (self.keyword("for") || self.keyword("foreach"));
        let Some((names, items)) = found.then(|| self.loop_head()).flatten() else {
            self.scan.at = start;
            return false;
        };
        let visited = self.enter_walk(&items);
        let (variable, items) = self.bind_loop(&names, visited.clone().unwrap_or(items));
        let outer = std::mem::take(&mut self.script);
        if let (Some(value), [_, name]) = (&visited, names.as_slice()) {
            self.bind_alias(name, value.clone());
        }
        self.scan.enter();
        if self.language == Python {
            let before = self.scan.text.get(..start).unwrap_or_default();
            let margin = before.bytes().rev().take_while(|byte| b" \t".contains(byte)).count();
            self.statements(Some(margin));
        } else if self.symbol("{") {
            self.enclosed(false, |reader| reader.statements(None));
        } else {
            self.statement();
        }
        self.scan.leave();
        let body = std::mem::replace(&mut self.script, outer);
        if visited.is_some() {
            self.leave_walk(start);
        }
        self.script.push(statement(CommandKind::For { variable, items, body }));
        true
    }

    /// `element for name in items`, from after `for`.
    pub(super) fn comprehension(&mut self, element: Value) -> Value {
        let Some((names, items)) = self.loop_head() else { return element };
        let (variable, items) = self.bind_loop(&names, items);
        let mut body = Script::new();
        effects(self.shallow(element).into_word(), &mut body);
        let each = statement(CommandKind::For { variable, items, body });
        Value::Word(opaque([vec![output_of(vec![each])]]))
    }
}
