; What JavaScript and TypeScript share.

(function_declaration name: (_) @name body: (_) @body) @function
(generator_function_declaration name: (_) @name body: (_) @body) @function
(method_definition name: (_) @name body: (_) @body) @function
(class_declaration name: (_) @name body: (_) @body) @type

(variable_declarator
  name: (identifier) @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(variable_declarator name: (identifier) @name value: (class body: (_) @body)) @type
(pair
  key: (_) @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
; `exports.run = …` and `Queue.prototype.push = …`
(assignment_expression
  left: (member_expression object: (member_expression object: (identifier) @owner) property: (_) @name)
  right: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(assignment_expression
  left: (member_expression property: (_) @name)
  right: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(export_statement
  "default" @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body) (class body: (_) @body)]) @function
; `const Row = memo(() => …)`
(variable_declarator
  name: (identifier) @name
  value: (call_expression
    function: (identifier)
    arguments: (arguments . [(arrow_function body: (_) @body) (function_expression body: (_) @body)]))) @function
; A test goes by its title.
(call_expression
  function: (identifier) @_callee
  arguments: (arguments . (string (string_fragment) @name) (arrow_function body: (_) @body))
  (#any-of? @_callee "it" "test")) @function
(call_expression
  function: (identifier) @_callee
  arguments: (arguments . (string (string_fragment) @name) (arrow_function body: (_) @body))
  (#eq? @_callee "describe")) @scope

(variable_declarator name: (identifier) @name value: (object) @body) @value
(program (_ (variable_declarator name: (identifier) @name) @value))
(export_statement (_ (variable_declarator name: (identifier) @name) @value))

(import_statement) @import
(import_clause (identifier) @binds)
(namespace_import (identifier) @binds)
(import_specifier name: (_) @binds !alias)
(import_specifier alias: (_) @binds)
(variable_declarator
  name: (_) @binds
  value: [
    (call_expression function: (identifier) @_callee)
    (member_expression object: (call_expression function: (identifier) @_callee))
  ]
  (#eq? @_callee "require")) @import

(comment) @comment
(decorator) @decorator
[(identifier) (shorthand_property_identifier)] @reference
(member_expression property: (_) @member)
