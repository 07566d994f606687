//! Reading, linting and comparing plans.
