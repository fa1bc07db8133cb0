# usage: awk -f extract_samples.awk samples_test.cc PAGE.md... >samples.inc
#
# Writes each C++ block of the pages under a macro: SAMPLE_HTML_REPORTS_2 for the
# second of html-reports.md. The test claims a block by defining its macro and
# including the result. Fails unless the blocks and the claims match.

function fail(message) {
  print message >"/dev/stderr"
  failed = 1
}

BEGIN {
  test = ARGV[1]
  print "// NOLINTBEGIN: a sample may say `using namespace`, and repeat an include."
}

FILENAME == test {
  if ($1 == "#define" && $2 ~ /^SAMPLE_/) claims[$2] = FNR
  next
}

in_block && /^ *```/ {
  in_block = 0
  print "#endif"
}

in_block { print }

tolower($0) ~ /^ *``` *(cpp|c\+\+|cc|cxx)( |$)/ {
  in_block = 1
  page = toupper(FILENAME)
  gsub(/^.*\/|\.MD$/, "", page)
  gsub(/[^A-Z0-9]/, "_", page)
  name = "SAMPLE_" page "_" (++blocks[page])
  if (!(name in claims)) fail(FILENAME ":" FNR ": add a test that defines " name " to " test)
  delete claims[name]
  # With #line, the compiler's errors point into the page.
  printf "#ifdef %s\n#undef %s\n#line %d \"%s\"\n", name, name, FNR + 1, FILENAME
}

END {
  print "// NOLINTEND"
  for (name in claims) fail(test ":" claims[name] ": no page has a block for " name)
  exit failed
}
