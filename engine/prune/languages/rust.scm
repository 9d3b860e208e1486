(function_item name: (_) @name body: (_) @body) @function
(function_signature_item name: (_) @name) @function
(macro_definition name: (_) @name) @function

(struct_item name: (_) @name) @type
(enum_item name: (_) @name body: (_) @body) @type
(union_item name: (_) @name body: (_) @body) @type
(trait_item name: (_) @name body: (_) @body) @type
(impl_item body: (_ (type_item name: (_) @name) @field))
(type_item name: (_) @name) @type

(mod_item name: (_) @name body: (_) @body) @scope
(impl_item
  type: [
    (type_identifier) @name
    (primitive_type) @name
    (generic_type type: (type_identifier) @name)
    (scoped_type_identifier name: (_) @name)
    (reference_type type: (type_identifier) @name)
  ]
  body: (_) @body) @scope
(impl_item type: (_) @name body: (_) @body) @scope

(const_item name: (_) @name) @value
(static_item name: (_) @name) @value

[(use_declaration) (extern_crate_declaration)] @import
(extern_crate_declaration (identifier) @binds)
(use_declaration argument: [(identifier) @binds (scoped_identifier name: (_) @binds)])
(use_list [(identifier) @binds (scoped_identifier name: (_) @binds)])
(use_as_clause alias: (_) @binds)
(scoped_use_list path: [(identifier) @binds (scoped_identifier name: (_) @binds)] list: (use_list (self)))

[(line_comment) (block_comment)] @comment
(attribute_item) @decorator
[(identifier) (type_identifier)] @reference
(field_expression field: (_) @member)
(scoped_identifier name: (_) @member)
(scoped_type_identifier name: (_) @member)
