workspace(name = "strider")

load("//third_party:repositories.bzl", "strider_repositories")

strider_repositories()
