Seniority: {min: 0, max: 70}
Home: {categories: [ignore, other, owner, parents, priv, rent], missing: true}
Time: {min: 0, max: 120}
Age: {min: 16, max: 100}
Marital: {categories: [divorced, married, separated, single, widow], missing: true}
Records: [no, yes]
Job: {categories: [fixed, freelance, others, partime], missing: true}
Expenses: {min: 0, max: 1000}
Income: {min: 0, max: 5000, missing: true}
Assets: {min: 0, max: 1000000, missing: true}
Debt: {min: 0, max: 100000, missing: true}
Amount: {min: 0, max: 20000}
Price: {min: 0, max: 50000}
Status: [bad, good]
