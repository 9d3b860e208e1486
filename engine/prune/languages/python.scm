(function_definition name: (_) @name ":" @body) @function
(class_definition name: (_) @name ":" @body) @type
(type_alias_statement . (type [(identifier) @name (generic_type . (identifier) @name)])) @type
; An alias is an assignment to a capitalised name.
(module
  (expression_statement (assignment left: (identifier) @name right: [(subscript) (binary_operator) (call) (identifier)])) @type
  (#match? @name "^_?[A-Z]([a-z0-9]|$)"))
(module (expression_statement (assignment left: (identifier) @name)) @value)
(class_definition body: (block (expression_statement (assignment left: (identifier) @name)) @field))

[(import_statement) (import_from_statement) (future_import_statement)] @import
(import_statement name: (dotted_name . (identifier) @binds))
(import_from_statement name: (dotted_name) @binds)
(aliased_import alias: (_) @binds)

(comment) @comment
(decorator) @decorator
(identifier) @reference
; An annotation in quotes.
(type (string (string_content) @reference))
(attribute attribute: (_) @member)
(keyword_argument name: (_) @member)
