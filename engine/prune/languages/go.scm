(function_declaration name: (_) @name body: (_)? @body) @function
(method_declaration
  receiver: (parameter_list
    (parameter_declaration
      type: [
        (type_identifier) @owner
        (generic_type type: (_) @owner)
        (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])
      ]))
  name: (_) @name
  body: (_)? @body) @function

(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(const_spec name: (identifier) @name) @value
(var_spec name: (identifier) @name) @value
[(import_spec_list) (var_spec_list) (const_declaration "(") (type_declaration "(")] @group

[(package_clause) (import_spec)] @import
(import_spec name: (package_identifier) @binds)
(import_spec !name path: (_) @binds)

(comment) @comment
[(identifier) (type_identifier) (package_identifier)] @reference
(selector_expression field: (_) @member)
(qualified_type name: (_) @member)
