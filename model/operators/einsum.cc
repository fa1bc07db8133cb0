// Einsum, as transpositions, sums and matrix products, from left to right.

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

// A letter, or for an axis of an ellipsis, its negative place from the end.
using Labels = std::vector<int>;

bool Has(const Labels& labels, int label) {
  return std::ranges::count(labels, label) > 0;
}

Labels Join(Labels a, const Labels& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

// Those of `labels` that are among `others`, or that are not.
Labels Among(Labels labels, const Labels& others, bool among = true) {
  std::erase_if(labels, [&](int label) { return Has(others, label) != among; });
  return labels;
}

// An ellipsis is one dot here, and stands for `unnamed` axes.
absl::StatusOr<Labels> ReadLabels(const std::string& term, int64_t unnamed) {
  Labels labels;
  for (const char c : term) {
    if (c == '.') {
      for (int i = -static_cast<int>(unnamed); i < 0; ++i) labels.push_back(i);
    } else if (absl::ascii_isalpha(c)) {
      labels.push_back(c);
    } else {
      return Invalid("the equation has ", Quoted({c}), ", which is no letter");
    }
  }
  return labels;
}

class Contraction {
 public:
  explicit Contraction(Call& call) : call_(call), e_(call) {}

  absl::StatusOr<Step> Bind(const std::string& equation) {
    const std::vector<std::string> sides = absl::StrSplit(
        absl::StrReplaceAll(equation, {{" ", ""}, {"...", "."}}), "->");
    const std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
    if (sides.size() > 2 || std::ssize(terms) != call_.inputs()) {
      return Invalid("equation ", Quoted(equation), " does not have ",
                     call_.inputs(), " terms and at most one result");
    }
    std::vector<Term> operands;
    for (const std::string& term : terms) {
      STRIDER_ASSIGN_OR_RETURN(Term operand, Read(term, operands.size()));
      operands.push_back(operand);
    }
    STRIDER_ASSIGN_OR_RETURN(const Labels output, sides.size() == 2
                                                      ? Explicit(sides[1])
                                                      : Implicit());
    // What is still needed after each operand.
    std::vector<Labels> later = {output};
    for (size_t i = operands.size() - 1; i > 0; --i) {
      later.push_back(
          Join(later.back(), Among(operands[i].labels, later.back(), false)));
    }
    std::ranges::reverse(later);
    Term result = Keep(operands[0], later[0]);
    for (size_t i = 1; i < operands.size(); ++i) {
      result = Multiply(
          result, Keep(operands[i], Join(later[i], result.labels)), later[i]);
      result = Keep(result, later[i]);
      STRIDER_RETURN_IF_ERROR(e_.status());
    }
    return e_.Finish({e_.Reshape(Arrange(result, Among(output, result.labels)),
                                 ShapeOf(output))});
  }

 private:
  struct Term {
    ValueId value;
    Labels labels;
  };

  Shape ShapeOf(const Labels& labels) {
    Integers dims;
    for (const int label : labels) dims.push_back(sizes_[label]);
    return Shape(dims);
  }

  // Axes of 1 are dropped, which leaves nothing to broadcast.
  absl::StatusOr<Term> Read(const std::string& text, int input) {
    const Shape& shape = call_.shape(input);
    STRIDER_ASSIGN_OR_RETURN(
        const Labels labels,
        ReadLabels(text, shape.rank() + 1 - std::ssize(text)));
    if (std::ssize(labels) != shape.rank() ||
        std::ranges::count(text, '.') > 1) {
      return Invalid("term ", input, " does not name the axes of ", shape);
    }
    Labels kept;
    for (int i = 0; i < shape.rank(); ++i) {
      ++uses_[labels[i]];
      int64_t& size = sizes_.emplace(labels[i], 1).first->second;
      if (shape[i] == 1) continue;
      if (size != 1 && size != shape[i]) {
        return Invalid("axis ", i, " of ", shape, " must be ", size);
      }
      size = shape[i];
      kept.push_back(labels[i]);
    }
    return WithoutRepeats({e_.Reshape(e_.Input(input), ShapeOf(kept)), kept});
  }

  // Takes the diagonal wherever a label is given twice.
  Term WithoutRepeats(Term term) {
    Labels& labels = term.labels;
    for (int j = static_cast<int>(labels.size()) - 1; j > 0; --j) {
      const int label = labels[j];
      const int i = std::ranges::find(labels, label) - labels.begin();
      if (i == j) continue;
      const int64_t size = sizes_[label];
      labels.erase(labels.begin() + j);
      labels.erase(labels.begin() + i);
      const Shape rest = ShapeOf(labels);
      const ValueId squares = e_.Reshape(e_.ToLast(e_.ToLast(term.value, j), i),
                                         {rest.num_elements(), size * size});
      labels.push_back(label);
      return WithoutRepeats(
          {e_.Reshape(e_.Slice(squares, {.axis = 1, .step = size + 1}),
                      ShapeOf(labels)),
           labels});
    }
    return term;
  }

  // The ellipsis, and then the letters that are used once.
  Labels Implicit() const {
    Labels labels;
    for (const auto& [label, uses] : uses_) {
      if (label < 0 || uses == 1) labels.push_back(label);
    }
    return labels;
  }

  absl::StatusOr<Labels> Explicit(const std::string& text) const {
    const int unnamed = uses_.empty() ? 0 : std::max(0, -uses_.begin()->first);
    STRIDER_ASSIGN_OR_RETURN(Labels labels, ReadLabels(text, unnamed));
    for (const int label : labels) {
      if (!uses_.contains(label) || std::ranges::count(labels, label) > 1) {
        return Invalid("the result ", Quoted(text),
                       " repeats a label, or has one that no term has");
      }
    }
    return labels;
  }

  ValueId Arrange(const Term& term, const Labels& wanted) {
    Integers order;
    for (const int label : wanted) {
      order.push_back(std::ranges::find(term.labels, label) -
                      term.labels.begin());
    }
    return e_.Transpose(term.value, order);
  }

  // Sums over the other labels.
  Term Keep(const Term& term, const Labels& needed) {
    Integers axes;
    for (int i = 0; i < std::ssize(term.labels); ++i) {
      if (!Has(needed, term.labels[i])) axes.push_back(i);
    }
    if (axes.empty()) return term;
    return {e_.Op("ReduceSum", {term.value, e_.List(axes)},
                  {{"keepdims", int64_t{0}}}),
            Among(term.labels, needed)};
  }

  Term Multiply(const Term& a, const Term& b, const Labels& needed) {
    const Labels shared = Among(a.labels, b.labels);
    const Labels batch = Among(shared, needed);
    const Labels summed = Among(shared, needed, false);
    const Labels left = Among(a.labels, shared, false);
    const Labels right = Among(b.labels, shared, false);
    const auto matrices = [&](const Term& term, const Labels& rows,
                              const Labels& columns) {
      Integers dims = {ShapeOf(rows).num_elements(),
                       ShapeOf(columns).num_elements()};
      if (!batch.empty())
        dims.insert(dims.begin(), ShapeOf(batch).num_elements());
      return e_.Reshape(Arrange(term, Join(Join(batch, rows), columns)),
                        Shape(dims));
    };
    const Labels labels = Join(Join(batch, left), right);
    const ValueId product = e_.Op(
        "MatMul", {matrices(a, left, summed), matrices(b, summed, right)});
    return {e_.Reshape(product, ShapeOf(labels)), labels};
  }

  Call& call_;
  Expansion e_;
  std::map<int, int64_t> sizes_;  // By label.
  std::map<int, int> uses_;
};

absl::StatusOr<Step> BindEinsum(Call& call) {
  STRIDER_RETURN_IF_ERROR(CheckOneType(call));
  return Contraction(call).Bind(call.String("equation", ""));
}

constexpr Operator kOperators[] = {{"Einsum", BindEinsum, 1, kAny, 0}};

}  // namespace

absl::Span<const Operator> EinsumOperators() { return kOperators; }

}  // namespace strider::model
