"""The data analysis of Hietala (2015, chapter 5), and the groups behind personas. See docs/insights.md."""
