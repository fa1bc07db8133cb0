workspace(name = "strider")

load("//third_party:development.bzl", "development_repositories")
load("//third_party:repositories.bzl", "strider_repositories")

strider_repositories()

development_repositories()
