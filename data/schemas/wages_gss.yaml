year: {min: 1972, max: 2020}
age: {min: 18, max: 110, missing: true}
occrecode: {categories: [Armed Forces, Business/Finance, Construction/Extraction, 'Farming, Fishing, and Forestry', 'Installation, Maintenance, and Repair', Office and Administrative Support, Production, Professional, Sales, Service, Transportation], missing: true}
prestg10: {min: 0, max: 100, missing: true}
childs: {min: 0, max: 8, missing: true}
wrkstat: {categories: [Full-Time, Housekeeper, Other, Part-Time, Retired, School, Temporarily Not Working, 'Unemployed, Laid Off'], missing: true}
gender: [Female, Male]
educcat: {categories: [Bachelor, Graduate, High School, Junior College, Less Than High School], missing: true}
maritalcat: {categories: [Divorced, Married, Never Married, Separated, Widowed], missing: true}
realrinc: {min: 0, max: 1000000, missing: true}
