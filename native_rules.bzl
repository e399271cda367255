"""Gives Bazel 6's built-in rules the names that BUILD files load, so a build downloads nothing."""

def _forward(context):
    language = context.name.removeprefix("rules_")
    macro = "def {0}(**arguments):\n    native.{0}(**arguments)\n"
    context.file(language + "/BUILD")
    context.file(language + "/defs.bzl", "".join([macro.format(x) for x in context.attr.rules]))

native_rules = repository_rule(_forward, attrs = {"rules": attr.string_list()})
