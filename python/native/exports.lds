/* Nothing of Strider's or nanobind's may stand in for another library's. */
{ global: PyInit__native; local: *; };
