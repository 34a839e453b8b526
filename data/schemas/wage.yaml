year: {min: 1990, max: 2020}
age: {min: 14, max: 100}
maritl: [1. Never Married, 2. Married, 3. Widowed, 4. Divorced, 5. Separated]
race: [1. White, 2. Black, 3. Asian, 4. Other]
education: [1. < HS Grad, 2. HS Grad, 3. Some College, 4. College Grad, 5. Advanced Degree]
jobclass: [1. Industrial, 2. Information]
health: [1. <=Good, 2. >=Very Good]
health_ins: [1. Yes, 2. No]
wage: {min: 0, max: 1000, decimals: 2}
