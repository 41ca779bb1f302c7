// Catch2 2 or 3, whichever the build found. The string matchers differ between the two, so tests
// use neither; Catch::Approx is there in both.
#pragma once

#ifdef GANGFIT_CATCH2_V3
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#else
#include <catch2/catch.hpp>

namespace Catch {
using Detail::Approx;
}  // namespace Catch
#endif
