#include "cli/terminal/help.hpp"
#include "manual.hpp"
#include "polyad/runtime.hpp"

namespace polyad::cli {
namespace {

constexpr const char* introduction = R"(.nh
.ad l
.SH NAME
polyad \- draw unseen combinations of attributes, and fit Gaussian mixtures
.SH SYNOPSIS
.B polyad
.I COMMAND
.RI [ arguments ]
.RI [ flags ]
.br
.B polyad \-\-version
.SH DESCRIPTION
.B polyad vae
learns from labelled pictures, and draws combinations of attributes that were missing from them.
.B polyad gmm
fits Gaussian mixtures to tables, for clusters, densities and anomalies.
Start with
.BR "polyad demo" .
.PP
Results go to standard output, and progress to standard error.
A model is one safetensors file.
)";

constexpr const char* ending = R"(.SH EXIT STATUS
0 on success, 2 for a wrong call or bad input, and 1 for any other failure.
.SH ENVIRONMENT
.TP
.B OMP_NUM_THREADS
The default of
.BR \-\-threads .
.TP
.B POLYAD_KERNELS
The set of kernels to use in place of the fastest, such as
.B reference
for the plain loops.
.TP
.B POLYAD_DATA
Where
.B polyad reproduce
looks for public data.
.TP
.B TMPDIR
Where large inputs are unpacked.
.TP
.B XDG_CACHE_HOME
Where the decoded pictures of a folder are kept.
.SH SEE ALSO
The manual and the examples in
.IR share/doc/polyad ,
under the prefix that Polyad is installed in.
)";

// One or more lines of text, with a paragraph for each.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";  // So that a dot at the start is not a request.
  for (const char letter : text) {
    switch (letter) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '"': escaped += "\\(dq"; break;
      case '\n': escaped += "\n.PP\n\\&"; break;
      default: escaped += letter;
    }
  }
  return escaped + '\n';
}

std::string entry(std::string_view term, std::string_view explanation) {
  return join_text(".TP\n.B ", roff(term), roff(explanation));
}

std::string entries(const std::vector<Flag>& flags) {
  std::string text;
  for (const Flag& flag : flags) text += entry(flag_term(flag), flag.help);
  return text;
}

std::string section(const Command& command) {
  std::string text = join_text(".SS ", roff(synopsis(command)), roff(command.summary + '.'));
  if (!command.details.empty()) text += join_text(".PP\n", roff(command.details));
  for (const Operand& operand : command.operands) text += entry(operand.name, operand.help);
  text += entries(command.flags);
  for (const std::string& example : command.examples) {
    text += join_text(".PP\nExample:\n.B ", roff(example));
  }
  return text;
}

}  // namespace

std::string man_page() {
  std::string page = join_text(".TH POLYAD 1 \"\" \"Polyad ", version(), "\" \"User Commands\"\n",
                               introduction, ".SH OPTIONS\nEvery command takes these.\n",
                               entries(common_flags()), ".SH COMMANDS\n");
  for (const Command& command : commands()) page += section(command);
  return page + ending;
}

}  // namespace polyad::cli
