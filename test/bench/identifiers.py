"""For each path on standard input, prints what Python itself finds in that file, as a line of JSON."""
import ast, collections, io, json, re, sys, tokenize


def names_of(node):
    if isinstance(node, ast.Constant):
        return
    for field in ("id", "attr", "arg", "name", "asname", "module", "rest", "names", "kwd_attrs"):
        value = getattr(node, field, None)
        for name in value if isinstance(value, list) else [value]:
            if isinstance(name, str) and name != "*":
                yield from name.split(".")


def prose_of(text):
    """In UTF-16 units. An f-string holds code, so it is judged by the counts alone."""
    lines = io.StringIO(text).readlines()
    units = lambda part: len(part.encode("utf-16-le")) // 2
    starts = [0]
    for line in lines:
        starts.append(starts[-1] + units(line))
    offset = lambda row, column: starts[row - 1] + units(lines[row - 1][:column])
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT or token.type == tokenize.STRING and not re.match("(?i)r?f", token.string):
            yield offset(*token.start), offset(*token.end)


for path in sys.stdin.read().splitlines():
    try:
        text = open(path, encoding="utf-8-sig").read()
        counts = collections.Counter(name for node in ast.walk(ast.parse(text)) for name in names_of(node))
        print(json.dumps({"text": text, "path": path, "counts": list(counts.items()), "prose": list(prose_of(text))}))
    except (SyntaxError, UnicodeError):
        pass
