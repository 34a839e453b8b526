age: {min: 10, max: 21, missing: true}
gender: {categories: [female, male], missing: true}
grade: {categories: [10, 11, 12, 9, other], missing: true}
hispanic: {categories: [hispanic, not], missing: true}
race: {categories: [American Indian or Alaska Native, Asian, Black or African American, Native Hawaiian or Other Pacific Islander, White], missing: true}
height: {min: 1, max: 2.5, decimals: 2, missing: true}
helmet_12m: {categories: [always, did not ride, most of time, never, rarely, sometimes], missing: true}
text_while_driving_30d: {categories: [0, 1-2, 10-19, 20-29, 3-5, 30, 6-9, did not drive], missing: true}
physically_active_7d: {min: 0, max: 7, missing: true}
hours_tv_per_school_day: {categories: [1, 2, 3, 4, 5+, <1, do not watch], missing: true}
strength_training_7d: {min: 0, max: 7, missing: true}
school_night_hours_sleep: {categories: [10+, 5, 6, 7, 8, 9, <5], missing: true}
weight: {min: 20, max: 300, decimals: 2, missing: true}
