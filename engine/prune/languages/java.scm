(method_declaration name: (_) @name body: (_) @body) @function
(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name body: (_) @body) @function
(compact_constructor_declaration name: (_) @name body: (_) @body) @function

(class_declaration name: (_) @name body: (_) @body) @type
(interface_declaration name: (_) @name body: (_) @body) @type
(enum_declaration name: (_) @name body: (_) @body) @type
(record_declaration name: (_) @name body: (_) @body) @type
(annotation_type_declaration name: (_) @name body: (_) @body) @type

(field_declaration declarator: (_ name: (_) @name)) @field
(constant_declaration declarator: (_ name: (_) @name)) @field

[(package_declaration) (import_declaration)] @import
(import_declaration (scoped_identifier name: (_) @binds) .)

[(line_comment) (block_comment)] @comment
[(annotation) (marker_annotation)] @decorator
[(identifier) (type_identifier)] @reference
(field_access field: (_) @member)
(method_invocation object: (_) name: (_) @member)
