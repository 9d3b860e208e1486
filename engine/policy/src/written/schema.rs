//! The JSON Schema of a policy file, from the written types and the registry of facts.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::{Condition, PolicyFile, Quantity, Switch};
use crate::facts::{Fact, Type};

/// The schema that editors and `tg policy lint` check policy files against.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(tidy));
    let mut schema = settings.into_generator().into_root_schema_for::<PolicyFile>().into();
    allow_dotted_examples(&mut schema);
    schema
}

/// In YAML, `examples.match` is one key.
fn allow_dotted_examples(schema: &mut Value) -> Option<()> {
    let sides = schema.pointer("/definitions/Examples/properties")?.as_object()?.clone();
    let rule = schema.pointer_mut("/definitions/Rule/properties")?.as_object_mut()?;
    rule.extend(sides.into_iter().map(|(side, schema)| (format!("examples.{side}"), schema)));
    Some(())
}

/// A policy has no null and no defaults: an unset key is inherited.
fn tidy(schema: &mut Schema) {
    schema.remove("default");
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice != &json!({ "type": "null" }));
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{name}") })
}

/// Defines the test `name`: a value, an array of tests, or a table of operators.
fn define(
    name: &str,
    value: &Value,
    operators: &[(&str, &str, &Value)],
    generator: &mut SchemaGenerator,
) {
    let itself = &reference(name);
    let not = ("not", "Holds when this test does not.", itself);
    let described = operators.iter().chain([&not]).map(|(name, doc, schema)| {
        ((*name).to_owned(), json!({ "description": doc, "allOf": [schema] }))
    });
    let properties: Map<_, _> = described.collect();
    let table =
        json!({ "type": "object", "properties": properties, "additionalProperties": false });
    let test = json!({ "anyOf": [value, { "type": "array", "items": itself }, table] });
    generator.definitions_mut().insert(name.into(), test);
}

fn define_tests(generator: &mut SchemaGenerator) {
    let text = json!({ "type": ["string", "number"] });
    let texts = json!({ "anyOf": [text, { "type": "array", "items": text }] });
    let (number, flag) =
        (generator.subschema_for::<Quantity>().into(), json!({ "type": "boolean" }));
    let patterns = reference("TextTest");
    let text_operators = [
        ("is", "Exactly this text, with no glob.", &texts),
        ("regex", "A regular expression, found anywhere in the value.", &texts),
        ("all", "Each of these matches some value.", &patterns),
        ("only", "Every value matches one of these.", &patterns),
    ];
    let number_operators = [
        ("is", "Exactly this.", &number),
        ("over", "More than this.", &number),
        ("at_least", "This or more.", &number),
        ("under", "Less than this.", &number),
    ];
    define("TextTest", &text, &text_operators, generator);
    define("NumberTest", &number, &number_operators, generator);
    let any = json!({ "type": ["string", "number", "boolean"] });
    let is = json!({ "anyOf": [any, texts] });
    let both =
        text_operators.into_iter().chain(number_operators).filter(|(name, ..)| *name != "is");
    define("AnyTest", &any, &Vec::from_iter(both.chain([("is", "Exactly this.", &is)])), generator);
    let deeper = json!({ "type": "object", "additionalProperties": reference("ArgumentTest") });
    let argument = json!({ "anyOf": [reference("AnyTest"), deeper] });
    generator.definitions_mut().insert("ArgumentTest".into(), argument);
    define("BoolTest", &flag, &[("is", "Exactly this.", &flag)], generator);
}

/// Every fact under its dotted name, and again nested under its first segment.
fn facts_table() -> Value {
    let table = |properties| json!({ "type": "object", "properties": properties, "additionalProperties": false });
    let (mut properties, mut keyed) = (Map::new(), Map::new());
    for (fact, known) in Fact::ALL.iter().map(|fact| (fact.declaration(), *fact)) {
        let choices = match fact.kind {
            _ if known == Fact::Marks => vec![reference("BoolTest"), reference("NumberTest")],
            _ if known == Fact::McpArguments => vec![reference("ArgumentTest")],
            Type::Any => vec![reference("AnyTest")],
            Type::Bool => vec![reference("BoolTest")],
            Type::Number | Type::Size => vec![reference("NumberTest")],
            Type::Word(words) => vec![json!({ "enum": words }), reference("TextTest")],
            Type::Text | Type::Name | Type::Path => vec![reference("TextTest")],
        };
        let mut schema = json!({ "description": fact.doc, "anyOf": choices });
        if known.takes_key() {
            keyed.insert(format!(r"^{}\.", fact.name.replace('.', r"\.")), schema.clone());
            schema = json!({ "description": fact.doc, "type": "object", "additionalProperties": schema });
        }
        if let Some((group, name)) = fact.name.split_once('.') {
            let group = properties.entry(group).or_insert_with(|| table(Map::new()));
            if let Some(Value::Object(members)) = group.get_mut("properties") {
                members.insert(name.to_owned(), schema.clone());
            }
        }
        properties.insert(fact.name.to_owned(), schema);
    }
    json!({
        "type": "object", "properties": properties, "patternProperties": keyed,
        "additionalProperties": false,
    })
}

impl JsonSchema for Condition {
    fn schema_name() -> Cow<'static, str> {
        "Condition".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        define_tests(generator);
        generator.definitions_mut().insert("Facts".into(), facts_table());
        json_schema!({
            "description": "Facts and their tests, all of which must hold, or an array of such tables, any of which must.",
            "anyOf": [reference("Facts"), { "type": "array", "items": reference("Facts") }],
        })
    }
}

impl JsonSchema for Switch {
    fn schema_name() -> Cow<'static, str> {
        "Switch".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "True, false, the flags that turn it on, or a condition.",
            "anyOf": [
                { "type": ["boolean", "string"] },
                { "type": "array", "items": { "type": "string" } },
                generator.subschema_for::<Condition>(),
            ],
        })
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A number, a size such as \"80 KiB\", or `$name` for a limit.",
            "type": ["number", "string"],
            "minimum": 0,
        })
    }
}
