"""The Java library's typed methods, records and refusals. They rest on Arguments.java and Decode.java."""
import html
import re
import textwrap
from collections.abc import Iterable

from .model import Argument, ListOf, MapOf, Method, Model, Nullable, Record, Repeat, Struct, Type, camel_case

WIDTH = 120
TYPES = {"ok": "Void", "int": "Long", "bool": "Boolean", "time": "Instant", "duration": "Duration", "text": "String",
         "bytes": "String", "decimal": "BigDecimal", "real": "Double", "any": "Object"}
PRIMITIVES = {"Void": "void", "Long": "long", "Boolean": "boolean", "Double": "double"}
DECODERS = {"ok": "ok", "int": "integer", "bool": "bool", "time": "time", "duration": "duration", "text": "text",
            "bytes": "text", "decimal": "decimal", "real": "real", "any": "any"}
IMPORTS = ("java.math.BigDecimal", "java.time.Duration", "java.time.Instant", "java.util.List", "java.util.Map",
           "java.util.Optional", "java.util.function.Consumer")
WHOLE_WORDS = {"ERR": "Err", "OOM": "OutOfMemory", "TRYAGAIN": "TryAgain", "NOPROTO": "NoProto",
               "EXECABORT": "ExecAbort", "WRONGPASS": "WrongPass", "NOAUTH": "NoAuth", "NOPERM": "NoPerm",
               "READONLY": "ReadOnly", "MASTERDOWN": "MasterDown", "CROSSSLOT": "CrossSlot",
               "CLUSTERDOWN": "ClusterDown"}


def lower_camel(name: str) -> str:
    return name[0] + camel_case(name)[1:]


def indented(lines: Iterable[str]) -> list[str]:
    return [line and f"    {line}" for line in lines]


def block(head: str, *body: str) -> list[str]:
    return [f"{head} {{", *indented(body), "}"]


def members(parts: Iterable[list[str]]) -> list[str]:
    return [line for part in parts for line in ("", *part)][1:]


def javadoc(text: str, *tags: str) -> list[str]:
    return ["/**", *(f" * {line}".rstrip() for line in (text, *([""] if tags else []), *tags)), " */"]


def prose(text: str) -> str:
    return html.escape(text, quote=False).replace("*/", "*&#47;").replace("@", "&#64;").replace("\\", "&#92;")


def help_of(argument: Argument) -> str:
    return prose(" ".join(filter(None, [
        argument.help, f"One of {', '.join(argument.choices)}." if argument.choices else None,
        argument.or_word and f"An empty Optional sends {argument.or_word}.",
        argument.default and f"Default: {argument.default}."]))) or "Its value."


def source_file(lines: list[str]) -> str:
    code = "\n".join(line for line in lines if not line.lstrip().startswith(("*", "/*")))
    imports = [f"import {name};" for name in IMPORTS if re.search(rf"\b{name.rpartition('.')[2]}\b", code)]
    wrapped = []
    for line in ["// Made by net/bindings/generate. Do not edit.", "package hotshelf;", "",
                 *imports, *([""] if imports else []), *lines]:
        margin = line[:len(line) - len(line.lstrip())]
        margin += "* " if line.lstrip().startswith("*") else " " * 8
        wrapped += textwrap.wrap(line, WIDTH, subsequent_indent=margin, break_long_words=False,
                                 break_on_hyphens=False) or [""]
    return "\n".join(wrapped) + "\n"


def boxed(kind: Type | Struct) -> str:
    match kind:
        case Nullable(of):
            return boxed(of)
        case ListOf(of):
            return f"List<{boxed(of)}>"
        case MapOf(of):
            return f"Map<String, {boxed(of)}>"
        case Record() | Struct():
            return kind.name
    return TYPES[kind]


def type_name(kind: Type | Struct) -> str:
    return boxed(kind) if isinstance(kind, Nullable) else PRIMITIVES.get(boxed(kind), boxed(kind))


def decoded(kind: Type, value: str, depth: int = 1) -> str:
    """An expression that turns a generic reply into that type. Null stays null."""
    match kind:
        case Nullable(of):
            return decoded(of, value, depth)
        case ListOf(of) | MapOf(of):
            item = f"item{depth}"
            function = "list" if isinstance(kind, ListOf) else "map"
            return f"Decode.{function}({value}, {item} -> {decoded(of, item, depth + 1)})"
        case Record():
            return f"{kind.name}.of({value})"
    return f"Decode.{DECODERS[kind]}({value})"


def argument_type(argument: Argument) -> str:
    if argument.repeat is Repeat.MAP and isinstance(argument.type, Struct):
        key, value = (boxed(field.type) for field in argument.type.fields)
        name = f"Map<{key}, {value}>"
    else:
        name = boxed(argument.type) if argument.repeat is Repeat.ONCE else f"List<{boxed(argument.type)}>"
    return f"Optional<{name}>" if argument.or_word else PRIMITIVES.get(name, name)


def parameters(arguments: Iterable[Argument]) -> list[str]:
    return [f"{argument_type(each)} {lower_camel(each.name)}" for each in arguments]


def values_of(argument: Argument, value: str) -> str:
    is_struct = isinstance(argument.type, Struct)
    item = "item.words()" if is_struct else "item"
    each = f"Arguments.each({value}, item -> {item})" if is_struct else f"{value}.toArray()"
    return {
        Repeat.ONCE: f"{value}.words()" if is_struct else value,
        Repeat.REST: each,
        Repeat.COUNTED: f"Arguments.counted({each})",
        Repeat.COMMAS: f"Arguments.commas({value})",
        Repeat.KEYWORD_EACH: f'Arguments.each({value}, item -> Arguments.of("{argument.keyword}", {item}))',
        Repeat.MAP: f"Arguments.pairs({value})",
    }[argument.repeat]


def words_of(argument: Argument) -> str:
    """An expression for its words, which are nested arrays."""
    name = lower_camel(argument.name)
    if argument.type == "bool":
        return f'Arguments.flag("{argument.keyword}", {name})'
    values = values_of(argument, f"{name}.get()" if argument.or_word else name)
    if argument.or_word:
        values = f'{name}.isEmpty() ? "{argument.or_word}" : {values}'
    has_keyword = argument.keyword and argument.repeat is not Repeat.KEYWORD_EACH
    return f'Arguments.of("{argument.keyword}", {values})' if has_keyword else values


def required(method: Method) -> list[Argument]:
    return [each for each in method.arguments if each.required]


def has_options(method: Method) -> bool:
    return len(required(method)) < len(method.arguments)


def request_of(method: Method, with_options: bool) -> str:
    words = [words_of(each) if each.required else f"given.{lower_camel(each.name)}"
             for each in method.arguments if each.required or with_options]
    words += [f'"{word}"' for word in method.always]
    is_flat = not any("(" in each for each in words) and not with_options
    array = f"new Object[] {{{', '.join(words)}}}"
    return f'"{method.command}", {array if is_flat else f"Arguments.flatten({array})"}'


def overloads(method: Method, head: str, statement: str) -> Iterable[list[str]]:
    """One with the required arguments alone, and one that also takes a function which gives the others."""
    options = f"With.{camel_case(method.name)}"
    tags = [f"@param {lower_camel(each.name)} {help_of(each)}" for each in required(method)]
    text = f"{method.command}: {prose(method.help)}"
    for with_options in [False, True][:1 + has_options(method)]:
        taken = parameters(required(method)) + [f"Consumer<{options}> options"] * with_options
        yield [*javadoc(text, *tags, *["@param options Gives the optional arguments."] * with_options),
               *block(f"{head} {lower_camel(method.name)}({', '.join(taken)})",
                      *[f"{options} given = new {options}();", "options.accept(given);"] * with_options,
                      statement.replace("REQUEST", request_of(method, with_options)))]


def commands_class(model: Model) -> list[str]:
    methods = [overload for method in model.methods for overload in overloads(
        method, f"public final {type_name(method.reply)}",
        "send(REQUEST);" if method.reply == "ok" else f"return {decoded(method.reply, 'send(REQUEST)')};")]
    return [*javadoc("A typed method for each command. {@link Hotshelf} has them all."),
            *block("public abstract class Commands", *members(
                [block("Commands()"), ["abstract Object send(String command, Object[] arguments);"], *methods]))]


def reads_class(model: Model) -> list[str]:
    methods = [overload for method in model.methods if method.is_read for overload in overloads(
        method, f"public static Read<{boxed(method.reply)}>",
        f"return new Read<>(REQUEST, reply -> {decoded(method.reply, 'reply')});")]
    return [*javadoc("The reads, for {@link Hotshelf#readMany}."),
            *block("public final class Reads", *members([block("private Reads()"), *methods]))]


def options_class(method: Method) -> list[str]:
    name = camel_case(method.name)
    optional = [each for each in method.arguments if not each.required]
    setters = [[*javadoc(help_of(each)), *block(
        f"public {name} {lower_camel(each.name)}({'' if each.type == 'bool' else parameters([each])[0]})",
        f"this.{lower_camel(each.name)} = " + (f'"{each.keyword}"' if each.type == "bool" else words_of(each)) + ";",
        "return this;")] for each in optional]
    fields = [f"Object {lower_camel(each.name)} = Arguments.NONE;" for each in optional]
    return [*javadoc(f"Of {method.command}."),
            *block(f"public static final class {name}", *members([fields, block(f"{name}()"), *setters]))]


def with_class(model: Model) -> list[str]:
    classes = [options_class(method) for method in model.methods if has_options(method)]
    return [*javadoc("The optional arguments of each command."),
            *block("public final class With", *members([block("private With()"), *classes]))]


def record_class(record: Record) -> list[str]:
    components = ", ".join(f"{type_name(field.type)} {lower_camel(field.name)}" for field in record.fields)
    values = [decoded(field.type, f"Decode.item(fields, {at})" if record.is_list else f'fields.get("{field.name}")')
              for at, field in enumerate(record.fields)]
    nullable = [lower_camel(field.name) for field in record.fields if isinstance(field.type, Nullable)]
    fields = "List<?>" if record.is_list else "Map<?, ?>"
    of = block(f"public static {record.name} of(Object reply)", *block("if (reply == null)", "return null;"),
               f"{fields} fields = ({fields}) reply;", f"return new {record.name}(",
               *(f"        {value}," for value in values[:-1]), f"        {values[-1]});")
    return [*javadoc(prose(record.help) + f" These may be null: {', '.join(nullable)}." * bool(nullable)),
            *block(f"public record {record.name}({components})",
                   *javadoc("Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record."), *of)]


def struct_class(struct: Struct) -> list[str]:
    """Its optional fields may be null, and a second constructor leaves them out."""
    def is_nullable(field: Argument) -> bool:
        return not field.required and field.type != "bool"

    components = [f"{boxed(each.type)} {lower_camel(each.name)}" if is_nullable(each) else parameters([each])[0]
                  for each in struct.fields]
    words = [f"{lower_camel(each.name)} == null ? Arguments.NONE : " * is_nullable(each) + words_of(each)
             for each in struct.fields]
    body = [block("Object[] words()", f"return new Object[] {{{', '.join(words)}}};")]
    needed = [each for each in struct.fields if each.required]
    if len(needed) < len(struct.fields):
        values = [lower_camel(each.name) if each.required else "null" if is_nullable(each) else "false"
                  for each in struct.fields]
        body.insert(0, [*javadoc("With no options."), *block(
            f"public {struct.name}({', '.join(parameters(needed))})", f"this({', '.join(values)});")])
    tags = [f"@param {lower_camel(each.name)} {help_of(each)}" for each in struct.fields]
    return [*javadoc("An argument of several values.", *tags),
            *block(f"public record {struct.name}({', '.join(components)})", *members(body))]


def refusal_class(model: Model) -> list[str]:
    names = {each.word: WHOLE_WORDS.get(each.word, each.name) for each in model.refusals}
    serial = ["private static final long serialVersionUID = 1;"]
    cases = [f'case "{word}" -> new {name}(message);' for word, name in names.items() if word != "ERR"]
    switch = block("return switch (wordOf(message))", *cases, "default -> new Err(message);")
    classes = [[*javadoc(f"The refusal {word}."), *block(
        f"public static final class {name} extends Refusal",
        *members([serial, block(f"{name}(String message)", "super(message);")]))] for word, name in names.items()]
    return [*javadoc("A command was refused, and has changed nothing, unless this is {@link Incomplete}."),
            *block("public abstract class Refusal extends HotshelfException", *members([
                serial, block("Refusal(String message)", "super(message);"),
                [*javadoc("The first word of the message, such as SOLD_OUT."),
                 *block("public final String word()", "return wordOf(getMessage());")],
                block("private static String wordOf(String message)", r'return message.split("\\s", 2)[0];'),
                block("static Refusal of(String message)", *switch[:-1], "};"), *classes]))]


def emit(model: Model) -> dict[str, str]:
    classes = {"Commands": commands_class(model), "Reads": reads_class(model), "With": with_class(model),
               "Refusal": refusal_class(model)}
    classes |= {record.name: record_class(record) for record in model.records}
    classes |= {struct.name: struct_class(struct) for struct in model.structs}
    return {f"{name}.java": source_file(lines) for name, lines in classes.items()}
