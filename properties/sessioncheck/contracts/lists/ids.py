"""Ids that a store may take for one another.

None starts with a slash or holds `..`: a careless store would write outside its directory.
"""

FAMILIES = (
    ("s1", "s10", "s", "s1-1"),
    ("Chat", "chat", "CHAT"),
    ("a_c", "abc", "a-c", "a%", "a"),
    ("a/b", "a_b", "a-b", "a%2Fb", "ab", "a:b", "a.b", "a b", "a\\b"),
    ("a*", "a?", "a[b]", "ab", "a"),
    ("a", "a ", " a", "a\n", "a\t"),
    ("1", "01", "1.0", "1e0", "10"),
    ("caf\xe9", "cafe\u0301", "cafe", "caf", "caf\xe8", "caf?", "\u65e5", "\u672c"),
    ("v1.2", "v1.3", "v1", ".v1"),
    ("it's", "its", 'it"s', "it''s"),
    ("None", "null", "default", "main"),
    (
        "550e8400-e29b-41d4-a716-446655440000",
        "550e8400-e29b-41d4-a716-446655440001",
        "650e8400-e29b-41d4-a716-446655440000",
    ),
    ("x" * 90 + "1", "x" * 90 + "2", "x" * 209 + "1", "x" * 209 + "2", "x" * 300 + "1", "x" * 300),
)
SEPARATORS = ("/", ":", "-", "_", "|", ".", "#", "__", "::", "--", " ", "")
